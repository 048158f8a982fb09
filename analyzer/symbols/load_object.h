/* An executable, a library or a region of generated code, and all that can be learnt about it.
 * Files are opened when first needed. Not for concurrent use. */
#pragma once

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/symbol_table.h"
#include "common/code/instruction.h"
#include "common/store/stream_index.h"

/* A recorded file with the same build ID, which may have been stripped less. */
struct twin {
    const char *experiment;
    const struct file_identity *identity;
};

struct load_object {
    uint32_t index; /* among the profile's objects */
    char *name;     /* the file's base name */
    char *key;      /* in the archive; NULL if nothing identifies the file */
    const char *experiment;
    const struct file_identity *identity;
    const struct stream_index *stream; /* the first that had it */
    const GPtrArray *path_map;
    GHashTable *twins;     /* struct twin values, itself among them; or NULL */
    const char *directory; /* that the recording began in, or NULL */
    GArray *experiments;   /* the numbers of those that have it, as guint and in order */
    bool was_sampled;
    bool is_source;  /* see load/source_objects.h */
    bool is_runtime; /* of a language whose own frames are shown; so it is not the user's code */
    /* A folded library's calls to itself are dropped, so only the frames that enter it remain. */
    enum folding { FOLDING_NONE, FOLDING_TO_ENTRIES, FOLDING_TO_NAME } folding;

    bool has_opened, has_opened_debug_info;
    bool is_archived;
    char *moved_path;      /* where the path map found it, or NULL */
    struct elf_file *file; /* NULL if it is gone */
    GBytes *jit_map;
    struct jit_table *jit;    /* if it is the code that a process reported: see jit_table.h */
    GArray *reported_symbols; /* struct symbol, or NULL */
    bool has_rival_names;     /* some map has, for generated code that is shown as its */
    struct companions companions;
    const struct elf_file *debug_file;
    struct symbol_table *symbols;
    struct debug_info *debug_info;
    GPtrArray *source_folders; /* if set, where to look for sources with relative paths */
    GHashTable *code;          /* from struct symbol to struct function_code */
};

/* The arguments must outlive the result. */
struct load_object *load_object_new(const char *experiment, const struct stream_index *stream,
                                    const struct file_identity *identity);
void load_object_free(struct load_object *object);

/* Accepts repeats, but no earlier number. */
void load_object_add_experiment(struct load_object *object, guint number);

/* Forgets all that has been read from them. */
void load_object_close_files(struct load_object *object);

/* The same for two mappings exactly if they are one load object. The caller frees it. */
char *load_object_name_in_profile(const struct stream_index *stream,
                                  const struct file_identity *identity);

/* By its path, or by its name or a pattern for that. "libc" will do for libc.so.6. */
bool load_object_is_named(const struct load_object *object, const char *name);

/* NULL if it is gone. */
const struct elf_file *load_object_file(struct load_object *object);

/* The bytes around `address`, which may be none: a segment of the file, or generated code. */
struct span load_object_bytes(struct load_object *object, uint64_t address);

/* Names a function of the file as the process did, in case no symbol does. `name` must outlive the
 * object. Call it before the symbols are read. */
void load_object_report_symbol(struct load_object *object, uint64_t start, uint64_t size,
                               const char *name);

struct symbol_table *load_object_symbols(struct load_object *object);

static inline const struct symbol *load_object_function(struct load_object *object,
                                                        uint64_t address)
{
    return symbol_table_function(load_object_symbols(object), address);
}

/* NULL if it has none. */
struct debug_info *load_object_debug_info(struct load_object *object);

/* By ELF's number for it; NULL for neither of ours. */
const struct architecture *architecture_numbered(uint64_t machine);

/* NULL if its file is gone, or is for neither of our architectures. */
const struct architecture *load_object_architecture(struct load_object *object);

/* A function's name for people, which for one without a symbol says where it is. The caller frees
 * it. */
char *load_object_function_name(const struct load_object *object, const struct symbol *symbol);

/* Where the names of generated code or of the kernel belong in the archive. The caller frees it. */
char *load_object_jit_map_path(const struct load_object *object);

/* Whether its file has been looked for in vain. */
static inline bool load_object_is_missing(const struct load_object *object)
{
    return object->has_opened && !object->file && object->identity->kind <= MAPPING_VDSO;
}

/* Why reports about it may be lacking, as far as it has been read; or NULL. The caller frees it. */
char *load_object_problem(const struct load_object *object);
