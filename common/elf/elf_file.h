/* An ELF file opened through libelf. It is untrusted: spans lie within the file or are empty. */
#pragma once

#include "common/base/bytes.h"

#include <gelf.h>
#include <glib.h>

typedef struct elf_file {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
    struct span contents;
    char *build_id; /* hexadecimal; "" if it has none */
} elf_file;

/* Takes over `fd`, which may be -1. NULL unless it is a 64-bit little-endian ELF file. */
struct elf_file *elf_file_adopt(int fd);
struct elf_file *elf_file_open(const char *path);
void elf_file_close(struct elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_close)

/* The first section of that name, or NULL. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

bool elf_file_has_dwarf(const struct elf_file *file);

/* As much of that stretch as the file has, seen at `address`. */
struct span elf_file_part(const struct elf_file *file, uint64_t offset, uint64_t size,
                          uint64_t address);

/* A section's bytes as stored, and its address. */
struct span elf_file_section_span(const struct elf_file *file, const char *name);

/* The stored part of the loadable segment that holds `address`. `file` may be NULL. */
struct span elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* What turns an offset into an address, for the code in that stretch of the file. False if it has
 * none. Where several segments have just those pages, `rank` chooses one in order of address. */
bool elf_file_code_shift(const struct elf_file *file, uint64_t offset, uint64_t size, unsigned rank,
                         uint64_t *shift);

/* Files with one build ID hold the same code, but may say more or less about it. */
enum elf_worth { ELF_ABSENT, ELF_CUT_SHORT, ELF_STRIPPED, ELF_WITH_SYMBOLS, ELF_WITH_DWARF };
enum elf_worth elf_file_worth(const struct elf_file *file); /* which may be NULL */

/* The source file that a local symbol came from. For others, "" and 0. */
struct symbol_unit {
    const char *name;
    uint32_t number; /* tells apart files of one name */
};

/* Visits the defined symbols of .symtab and .dynsym. One of an obsolete version counts as weak.
 * Strings last as long as the file is open. */
typedef void symbol_visitor(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                            void *context);
void elf_file_visit_symbols(const struct elf_file *file, symbol_visitor *visit, void *context);

/* In hexadecimal, or NULL if the notes have none. The caller frees it. */
char *build_id_of_notes(struct span notes);

/* The caller frees it. */
char *hex_of(const uint8_t *bytes, size_t size);

/* Returns how many bytes it gave, which is at most `room`. */
size_t bytes_of_hex(const char *hex, uint8_t *bytes, size_t room);
