/* The experiments under analysis as one whole: their metrics, processes and load objects, and what
 * each address in each process image points into. */
#pragma once

#include "analyzer/features/feature.h"
#include "analyzer/input/address_space.h"
#include "analyzer/input/experiment.h"
#include "analyzer/load/meaning.h"
#include "analyzer/load/sides.h"
#include "analyzer/symbols/load_object.h"

/* A set of one side's columns fits 32 bits, and a set of sides 16. */
enum { MAX_SIDE_COLUMNS = 32, MAX_SIDES = 16, MAX_COLUMNS = 64 };
enum { COLUMN_SAMPLES = 0, MAX_IMAGES = 1 << 22, MAX_TIME_KINDS = 3 };

/* A recorded quantity. Those of one name in several experiments add up. */
struct column {
    const char *name;
    bool is_time;
    enum meaning meaning;
    const struct metric_traits *traits; /* if a feature knows it; else NULL */
};

struct process {
    uint32_t index;
    const struct experiment *experiment;
    const struct run *run;
    GPtrArray *images;     /* in order */
    uint64_t fatal_signal; /* that its parent saw it die of, or 0 */
    uint64_t death_time;   /* when it saw that, or 0 */
    uint32_t side, first_column;
    uint32_t columns; /* a bit for each, within its side, that its run recorded */
    const struct catalog *catalog;
};

/* What one process ran between two execs. */
struct image {
    uint32_t index;
    const struct stream_index *stream;
    const struct process *process;
    struct address_space space;
    struct load_object **objects;    /* for each of the stream's mappings */
    uint64_t *biases;                /* the same */
    uint32_t column_of[MAX_METRICS]; /* within its side */
    struct load_object *generated;   /* the code that it reported, or NULL: see generated.h */
    /* That have a rule, or such code: equal addresses need not then be equal sites. */
    bool has_languages;
    GHashTable *standings; /* of its threads, or NULL: see standings.h */
};

struct catalog {
    GPtrArray *experiments, *processes, *images, *objects;
    GPtrArray *path_map;
    struct column columns[MAX_COLUMNS];
    uint32_t column_of[MEANINGS]; /* on the first side; COLUMN_SAMPLES where there is none */
    uint32_t width;               /* of all the sides */
    struct sides sides;
    /* Columns that no stream has: a language's rule divides CPU time between them. */
    uint32_t time_kind_columns[LANGUAGES][MAX_TIME_KINDS];
    bool has_foldings;
    bool is_exact;                 /* all its recordings counted every event, and took no samples */
    GHashTable *generated_sources; /* the source objects of generated code */
    struct kernel_catalog *kernel; /* see kernel_frames.h; NULL until it is needed */
    void *feature_states[MAX_FEATURES];
};

/* An address as its load object's file has it. */
struct location_in_object {
    struct load_object *object; /* NULL if nothing is known to be there */
    uint64_t address;
};

/* A perf.data file needs the path map as it is read, so that is given ahead; it may be NULL. */
struct catalog *catalog_open(const char *const paths[], size_t count, const GPtrArray *path_map,
                             GError **error);
void catalog_close(struct catalog *catalog);

/* Files that were not found are looked for again, so profiles that were loaded before are void. */
void catalog_map_path(struct catalog *catalog, const char *old, const char *new);

/* Sums the experiments, or gives each a side. Profiles that were loaded before are void. */
bool catalog_set_sides(struct catalog *catalog, bool is_compared, GError **error);

/* The first side's column of that name, or COLUMN_SAMPLES if there is none. */
uint32_t catalog_column(const struct catalog *catalog, const char *name);

static inline void *catalog_state_of(const struct catalog *catalog, const struct feature *feature)
{
    return catalog->feature_states[feature_index(feature)];
}

/* How many of the process images have side blocks of that kind. */
unsigned catalog_images_with(const struct catalog *catalog, enum block_kind kind);

/* For people. The caller frees it. */
char *catalog_side_name(const struct catalog *catalog, uint32_t side);

/* A bit for each column, within a side, that was recorded under the manifest. */
uint32_t catalog_columns_in(const struct catalog *catalog, const struct manifest *manifest);

/* A bit for each column, within a side, that all the experiments of that side have recorded. */
uint32_t catalog_recorded_columns(const struct catalog *catalog, uint32_t side);

/* Safe for concurrent use. Unless it is NULL, *is_lasting is set if the answer does not depend on
 * the time. */
struct location_in_object image_locate(const struct image *image, uint64_t address, uint64_t time,
                                       bool *is_lasting);

/* Makes the language's rule apply to an image that was recorded without its module. */
void image_use_language(struct image *image, enum language language);

static inline bool image_has_single_samples(const struct image *image)
{
    return image->process->experiment->abilities.has_single_samples;
}

/* Its side's copy of a column, or COLUMN_SAMPLES if its run did not record that. */
static inline uint32_t process_column(const struct process *process, uint32_t column)
{
    return process->columns >> column & 1 ? process->first_column + column : COLUMN_SAMPLES;
}

static inline const struct stream_index *process_last_stream(const struct process *process)
{
    return ((const struct image *)process->images->pdata[process->images->len - 1])->stream;
}

/* The last component of its command's first word. The caller frees it. */
static inline char *stream_program_name(const struct stream_index *stream)
{
    return g_path_get_basename(stream->command[0] ? stream->command[0] : "?");
}

/* collect saw the first process of a run end, even where the runtime did not. */
static inline bool process_is_waited_for(const struct process *process)
{
    return process_last_stream(process)->process == 1 && process->run->has_summary;
}
