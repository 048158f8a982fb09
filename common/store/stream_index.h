/* Reads a stream file: what it says about its process, and where its sample blocks are.
 *
 * The file is untrusted, and may be growing, cut short or damaged. Whatever is valid is read, and
 * the rest is counted. Memory follows the number of blocks, not of samples. */
#pragma once

#include "common/base/bytes.h"
#include "common/format/process_encoder.h"
#include "common/host/error.h"

/* Enough to tell whether a file is the one that a process had mapped. */
struct file_identity {
    enum mapping_kind kind;
    char *path;
    char *build_id;          /* hexadecimal; "" if it has none */
    uint64_t size, modified; /* both 0 if unknown */
};

struct mapping {
    uint64_t time, id, start, end, bias;
    struct file_identity file;
    struct shared_memory shared;
    bool was_sampled;
    bool is_by_offset; /* less `bias`, an address is an offset in the file */
};

/* A text with a number: a phase's label and time, or a program's path and obstacle. */
struct remark {
    uint64_t number;
    char *text;
};

struct killed_child {
    uint64_t pid, signal_number;
    uint64_t time; /* when its parent learnt of it, or 0 */
};

/* See common/format/jit_dump_format.h. */
struct recorded_dump {
    uint64_t time, inode, flags;
    char *path;
};

struct block_place {
    uint64_t offset;
    uint32_t size;   /* as far as the file has it */
    bool is_trusted; /* its checksum is not looked at; a block in memory has none */
};

struct found_block {
    struct block_place place;
    uint32_t kind;
};

/* What a merged stream adds to the shared tree's offsets into one object, to get its addresses. */
struct object_base {
    uint64_t object, base;
};

struct process_record {
    uint64_t serial, type;
    GBytes *payload; /* after the serial number */
};

struct stream_index {
    char *path;
    char *file; /* that holds its blocks: the same, unless it was made in memory */
    char *run_name;
    bool has_start;
    uint64_t start_time, process, pid, parent_pid;
    GStrv command;
    char *title;    /* the last that it wrote over its arguments, or NULL */
    bool has_ended; /* by an exit or an exec that the runtime saw */
    enum end_reason end_reason;
    uint64_t end_time, cpu_time; /* the process's, over all its images, at its last end record */
    uint64_t notes[NOTE_KINDS];  /* 0, or an error number plus one */
    GArray *mappings;            /* struct mapping, in the order recorded */
    GArray *phases, *unprofiled; /* struct remark */
    GArray *blocks;              /* struct block_place, of sample blocks */
    GArray *process_blocks;
    /* Its companion, or NULL: see wall_format.h. The records about the process are read as its own.
     */
    char *companion;
    GArray *companion_blocks, *companion_process_blocks;
    GArray *side_blocks[BLOCK_KINDS]; /* the same for each later kind; NULL if it has none */
    GArray *other_records;            /* struct process_record, of types that are not read here */
    GArray *killed_children;          /* struct killed_child */
    GArray *jit_dumps;                /* struct recorded_dump */
    /* What each language's module recorded, as GBytes in order; NULL if it was not in use. */
    GPtrArray *language_facts[LANGUAGES];
    uint32_t rank, rank_count; /* as its environment had them; the count is 0 without */
    GArray *bases;             /* struct object_base, by object; NULL unless it is merged */
    uint32_t damaged_blocks;
    bool is_cut_short;
};

/* A block of samples, of a stream or of its companion. */
struct sample_block {
    const char *file;
    struct block_place place;
};

static inline guint stream_sample_block_count(const struct stream_index *index)
{
    return index->blocks->len + index->companion_blocks->len;
}

static inline struct sample_block stream_sample_block(const struct stream_index *index,
                                                      guint number)
{
    const guint own = index->blocks->len;
    return number < own
               ? (struct sample_block){index->file,
                                       g_array_index(index->blocks, struct block_place, number)}
               : (struct sample_block){
                     index->companion,
                     g_array_index(index->companion_blocks, struct block_place, number - own)};
}

struct stream_index *stream_index_read(const char *path, GError **error);

/* From those struct found_block of `file`, which is open as `fd`. */
struct stream_index *stream_index_assemble(const char *path, const char *file, int fd,
                                           const GArray *found);

/* Reads its struct process_record again: in order and each once, with those of unknown types. */
GArray *stream_index_records(const struct stream_index *index, GError **error);
void stream_index_free(struct stream_index *index);
typedef struct stream_index stream_index;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stream_index, stream_index_free)

/* How many of the struct remark, which are in order of time, are no later than `time`. */
guint remarks_up_to(const GArray *remarks, uint64_t time);

/* Reads a block into `buffer` and gives its records. False if it is damaged. */
bool stream_read_block(int fd, struct block_place place, GByteArray *buffer,
                       struct cursor *records);

/* Takes the next record from a block's records. False at their end. */
static inline bool stream_next_record(struct cursor *records, uint64_t *type,
                                      struct cursor *payload)
{
    if (!cursor_left(records))
        return false;
    *type = cursor_fixed(records, 1);
    *payload = cursor_string(records);
    return !records->failed;
}
