/* The distinct instructions in the trace of one process image. They are told apart by their bytes
 * too, since generated code puts several at one address. */
#pragma once

#include "analyzer/load/catalog.h"
#include "common/format/trace_format.h"

struct trace_instruction {
    uint64_t address;
    struct location_in_object place;
    uint64_t time; /* at which `place` held it */
    uint8_t length, machine;
    uint8_t bytes[TRACE_LONGEST_INSTRUCTION];
    /* The rest is worked out once, by whoever needs it. */
    uint8_t scope_marks;
    char *spelling;
    GString *printed[2]; /* by whether it fell through */
};

struct trace_code;

struct trace_code *trace_code_new(const struct image *image);
void trace_code_free(struct trace_code *code);

/* `bytes` has from 1 to TRACE_LONGEST_INSTRUCTION. */
struct trace_instruction *trace_code_find(struct trace_code *code, enum trace_machine machine,
                                          struct span bytes, uint64_t time);

/* "mnemonic operands", with the space even if there are none. */
const char *trace_instruction_spelling(struct trace_instruction *instruction);

/* Its enum branch_flag; 0 if it is no branch. */
uint32_t trace_instruction_branch(const struct trace_instruction *instruction, bool fell_through);

/* NULL if it is in no load object. */
const struct symbol *trace_instruction_function(const struct trace_instruction *instruction);

struct source_place trace_instruction_line(const struct trace_instruction *instruction);

/* TracerGrind's name for the machine. */
const char *trace_machine_name(enum trace_machine machine);
