/* Describes an ELF file from its headers in memory, as the loader has mapped it. */
#pragma once

#include "common/format/format.h"
#include "common/unwind/target.h"

struct elf_image {
    struct code_object code; /* without its unwind index, which elf_image_index fills in */
    uint64_t bias, entry_point, index_address;
    uint64_t build_id_address;
    uint8_t build_id[MAX_BUILD_ID_SIZE];
    size_t build_id_size;
};

/* False if no native executable or library starts at `header_address`. Never faults. */
bool elf_image_read(uint64_t header_address, struct elf_image *image);

/* Where the loaded file has the code at `offset`, or 0. Never faults. */
uint64_t elf_image_code_at(uint64_t header_address, uint64_t bias, uint64_t offset);

/* Finds the unwind tables. Never faults. */
void elf_image_index(struct elf_image *image);
