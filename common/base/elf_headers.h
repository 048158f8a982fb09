/* Reads the headers of a 64-bit ELF file, where libelf cannot be used. Safe in a signal handler. */
#pragma once

#include "common/base/bytes.h"

#include <elf.h>

#if defined(__x86_64__)
enum { NATIVE_MACHINE = EM_X86_64 };
#else
enum { NATIVE_MACHINE = EM_AARCH64 };
#endif

enum { MAX_PROGRAM_HEADERS = 64 }; /* linkers write about 15; any past this are not read */

struct elf_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_PROGRAM_HEADERS];
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define FOR_EACH_SEGMENT(segment, headers)                \
    for (const Elf64_Phdr *segment = (headers)->segments; \
         (segment) < (headers)->segments + (headers)->file.e_phnum; (segment)++)
// NOLINTEND(bugprone-macro-parentheses)

/* Fills all of `out` from that offset of the file that `source` stands for, or returns false. */
typedef bool elf_reader(uint64_t source, uint64_t offset, void *out, size_t size);
elf_reader elf_read_descriptor;

/* False unless it is a 64-bit ELF file. */
bool elf_header_read(elf_reader *read, uint64_t source, Elf64_Ehdr *file);

/* The same, with its segments; or with none, if it returns false. */
bool elf_headers_read(elf_reader *read, uint64_t source, struct elf_headers *headers);

/* The first of that type, or NULL. */
const Elf64_Phdr *elf_headers_find(const struct elf_headers *headers, uint32_t type);

/* 0 if the dynamic section has no such tag, or is NULL. */
uint64_t elf_dynamic_value(const Elf64_Dyn *dynamic, int64_t tag);

/* `notes` has the bytes of that segment. The result is empty if they hold no build ID of at most
 * that size. */
struct cursor build_id_in(const Elf64_Phdr *segment, struct cursor notes, size_t most);
