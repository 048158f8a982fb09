/* Rows refer to each other by their implicit rowids. A database fills one table at a time, so each
 * table takes a walk of its own, which costs little beside inserting it. */
#include "analyzer/features/trace/tracergrind.h"

#include "analyzer/features/trace/walk.h"

/* The database is made in memory, where this many take about 1.5 GB. */
enum { MOST_ROWS = 20000000 };

struct pass {
    struct database *database;
    uint64_t blocks, instructions, rows; /* so far */
    bool is_too_long;
};

static void count(const struct trace_entry *entry, void *context)
{
    struct pass *pass = context;
    pass->blocks += entry->kind == ENTRY_BLOCK;
    pass->instructions += entry->kind == ENTRY_INSTRUCTION;
    pass->is_too_long = ++pass->rows > MOST_ROWS;
}

static void put_bytes(struct database *database, const uint8_t *bytes, size_t size)
{
    char text[2 * TRACE_LONGEST_ACCESS + 1];
    *put_hex_bytes(text, bytes, size) = '\0';
    database_put_text(database, text);
}

static void put_value(struct database *database, const uint8_t *bytes, size_t size)
{
    char text[sizeof "0x" + 2 * sizeof(uint64_t)] = "0x", *at = text + 2;
    if (size > sizeof(uint64_t) || size & (size - 1)) {
        put_bytes(database, bytes, size);
        return;
    }
    while (size--)
        at = put_hex_bytes(at, bytes + size, 1);
    database_put_text(database, text);
}

static void put_address(struct database *database, uint64_t address)
{
    put_value(database, (const uint8_t *)&address, sizeof address);
}

static void put_block(const struct trace_entry *entry, void *context)
{
    struct database *database = ((struct pass *)context)->database;
    if (entry->kind != ENTRY_BLOCK)
        return;
    put_address(database, entry->address);
    put_address(database, entry->instruction->address + entry->instruction->length - 1);
    database_put_integer(database, entry->size);
    database_put_integer(database, entry->thread);
}

static void put_instruction(const struct trace_entry *entry, void *context)
{
    struct pass *pass = context;
    count(entry, pass);
    if (entry->kind != ENTRY_INSTRUCTION)
        return;
    database_put_integer(pass->database, pass->blocks);
    put_address(pass->database, entry->instruction->address);
    database_put_text(pass->database, trace_instruction_spelling(entry->instruction));
    put_bytes(pass->database, entry->instruction->bytes, entry->instruction->length);
}

static void put_range(struct database *database, const struct trace_entry *entry)
{
    put_address(database, entry->address);
    put_address(database, entry->address + entry->size - 1);
    database_put_integer(database, entry->size);
}

static void put_access(const struct trace_entry *entry, void *context)
{
    struct pass *pass = context;
    count(entry, pass);
    if (!entry->data)
        return;
    database_put_integer(pass->database, pass->instructions);
    put_address(pass->database, entry->instruction->address);
    database_put_text(pass->database, entry->kind == ENTRY_READ ? "R" : "W");
    put_range(pass->database, entry);
    put_bytes(pass->database, entry->data, entry->size);
    put_value(pass->database, entry->data, entry->size);
}

static void put_kernel_write(const struct trace_entry *entry, void *context)
{
    struct pass *pass = context;
    count(entry, pass);
    if (entry->kind != ENTRY_KERNEL_WRITE)
        return;
    database_put_integer(pass->database, pass->instructions);
    put_range(pass->database, entry);
}

/* What the small tables say of one process image. */
struct traced {
    const struct image *image;
    enum trace_machine machine;
    uint64_t first_block, last_block;
};

struct life {
    uint64_t thread, first_block, last_block;
    bool has_exited;
};

struct survey {
    uint64_t blocks;
    GArray *images, *lives;
    GHashTable *life_of; /* from a thread of the image in hand to its index, plus one */
};

static void survey_image(const struct image *image, enum trace_machine machine, void *context)
{
    struct survey *survey = context;
    const struct traced traced = {image, machine, survey->blocks + 1, survey->blocks};
    g_array_append_val(survey->images, traced);
    g_hash_table_remove_all(survey->life_of);
}

static void survey_entry(const struct trace_entry *entry, void *context)
{
    struct survey *survey = context;
    void *const thread = GUINT_TO_POINTER(entry->thread);
    if (entry->kind == ENTRY_BLOCK) {
        g_array_index(survey->images, struct traced, survey->images->len - 1).last_block =
            ++survey->blocks;
    } else if (entry->kind == ENTRY_THREAD_CREATE) {
        const struct life life = {.thread = entry->thread, .first_block = survey->blocks};
        g_array_append_val(survey->lives, life);
        g_hash_table_insert(survey->life_of, thread, GUINT_TO_POINTER(survey->lives->len));
    } else if (entry->kind == ENTRY_THREAD_EXIT && g_hash_table_contains(survey->life_of, thread)) {
        const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(survey->life_of, thread)) - 1;
        g_array_index(survey->lives, struct life, index).last_block = survey->blocks;
        g_array_index(survey->lives, struct life, index).has_exited = true;
    }
}

static void put_images(const struct analysis *analysis, struct database *database,
                       const GArray *images)
{
    const struct traced *all = (const struct traced *)images->data;
    database_begin_table(database, "info", "\n  key TEXT PRIMARY KEY, value TEXT");
    g_auto(GStrv) facts = images->len ? trace_heading(analysis, all->image, all->machine) : NULL;
    for (char **word = facts; word && *word; word++)
        database_put_text(database, *word);
    database_begin_table(database, "lib", "\n  name TEXT, base TEXT, end TEXT");
    for (guint i = 0; i < images->len; i++) {
        g_autoptr(GArray) libraries = trace_libraries(all[i].image);
        for (guint j = 0; j < libraries->len; j++) {
            const struct trace_library *library =
                &g_array_index(libraries, struct trace_library, j);
            database_put_text(database, library->path);
            put_address(database, library->start);
            put_address(database, library->end);
        }
    }
    database_begin_table(database, "traced /* whose each row of bbl is */",
                         "\n  process INTEGER REFERENCES processes, program TEXT,"
                         "\n  first_bbl_id INTEGER, last_bbl_id INTEGER");
    for (guint i = 0; i < images->len; i++) {
        database_put_integer(database, all[i].image->process->index + 1);
        g_auto(GStrv) command = disclosed_words(analysis, all[i].image->stream->command);
        database_put_text(database, command[0]);
        database_put_integer(database, all[i].first_block);
        database_put_integer(database, all[i].last_block);
    }
}

static void put_lives(struct database *database, const GArray *lives)
{
    database_begin_table(database, "thread",
                         "\n  thread_id INTEGER, start_bbl_id INTEGER, exit_bbl_id INTEGER");
    for (guint i = 0; i < lives->len; i++) {
        const struct life *life = &g_array_index(lives, struct life, i);
        database_put_integer(database, life->thread);
        database_put_integer(database, life->first_block);
        database_put_if_known(database, life->has_exited, life->last_block);
    }
}

bool tracergrind_check(const struct analysis *analysis, GError **error)
{
    if (!catalog_images_with(analysis->catalog, BLOCK_TRACE))
        return true;
    if (!trace_is_available(analysis, error))
        return false;
    struct pass pass = {0};
    trace_walk(analysis, &(struct trace_visitor){
                             .visit = count, .context = &pass, .has_enough = &pass.is_too_long});
    return !pass.is_too_long ||
           fail(
               error, FAILURE_USAGE,
               "the trace has over %d million blocks, instructions and accesses, which is more "
               "than a database holds; export a part, with -trace_select, -thread_select or -limit",
               MOST_ROWS / 1000000);
}

void tracergrind_put_tables(const struct analysis *analysis, struct database *database)
{
    static const struct {
        const char *name, *columns;
        trace_consumer *put;
    } tables[] = {
        {"bbl", "\n  addr TEXT, addr_end TEXT, size INTEGER, thread_id INTEGER", put_block},
        {"ins", "\n  bbl_id INTEGER /* bbl.rowid */, ip TEXT, dis TEXT, op TEXT", put_instruction},
        {"mem",
         "\n  ins_id INTEGER /* ins.rowid */, ip TEXT, type TEXT, addr TEXT, addr_end TEXT,"
         "\n  size INTEGER, data TEXT, value TEXT",
         put_access},
        {"kernel_writes",
         "\n  ins_id INTEGER /* the last ins.rowid before it */,"
         "\n  addr TEXT, addr_end TEXT, size INTEGER",
         put_kernel_write}};
    if (!catalog_images_with(analysis->catalog, BLOCK_TRACE))
        return;
    g_autoptr(GArray) images = g_array_new(false, false, sizeof(struct traced));
    g_autoptr(GArray) lives = g_array_new(false, false, sizeof(struct life));
    g_autoptr(GHashTable) life_of = g_hash_table_new(NULL, NULL);
    trace_walk(analysis,
               &(struct trace_visitor){.begin = survey_image,
                                       .visit = survey_entry,
                                       .context = &(struct survey){0, images, lives, life_of}});
    put_images(analysis, database, images);
    put_lives(database, lives);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        database_begin_table(database, tables[i].name, tables[i].columns);
        trace_walk(analysis,
                   &(struct trace_visitor){.visit = tables[i].put,
                                           .context = &(struct pass){.database = database}});
    }
}
