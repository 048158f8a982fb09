/* What mapping records name: files, the kernel, or plain memory. Each is opened at most once, when
 * a sample first points into it. */
#pragma once

#include "common/copies/copy_walk.h"
#include "common/format/process_encoder.h"

enum region_kind { REGION_FILE, REGION_VDSO, REGION_MEMORY, REGION_STACK, REGION_KERNEL };

struct mapped_file {
    enum region_kind kind;
    char *path;
    uint64_t inode, generation; /* 0 if the record has none */
    uint8_t build_id[MAX_BUILD_ID_SIZE];
    size_t build_id_size; /* 0 if unknown */
    uint64_t anchor;      /* for the kernel: the address of the symbol that ends its path */

    bool has_opened;
    bool is_plain; /* it is at hand, and no ELF file */
    struct elf_file *elf;
    uint64_t size, modified;
    struct code_file *code;
};

/* Opens the file as the process `pid` had it, or returns -1. It may fill in a build ID; a file with
 * another is not used. */
typedef int mapped_file_opener(void *context, struct mapped_file *file, uint32_t pid);

struct mapped_files {
    GHashTable *known;
    mapped_file_opener *open;
    void *context;
};

void mapped_files_init(struct mapped_files *files, mapped_file_opener *open, void *context);
void mapped_files_clear(struct mapped_files *files);

/* For one that has been taken out of `known`. */
void mapped_file_free(void *element);

/* The one that is like `named` in its members up to `anchor`. A kind other than REGION_KERNEL is
 * decided here, by the path. */
struct mapped_file *mapped_files_intern(struct mapped_files *files, struct mapped_file named);

/* NULL unless it is an ELF file that is at hand. */
const struct elf_file *mapped_file_elf(const struct mapped_files *files, struct mapped_file *file,
                                       uint32_t pid);

/* If it is executable. A compiler may map a file twice, so that no page is writable as well. Call
 * mapped_file_elf first. */
bool mapped_file_holds_generated_code(const struct mapped_file *file);
