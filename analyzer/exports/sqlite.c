/* A database of every sample and stack, with the sums by function. Its schema describes it. */
#include "analyzer/exports/database.h"
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/timeline.h"
#include "analyzer/exports/wall_states.h"

#define SIDE_COLUMN "\n  side INTEGER /* 1; under -compare, the experiment */"

struct writer {
    struct database *database;
    const struct analysis *analysis;
    const struct catalog *catalog;
    const GArray *metrics;
};

/* It ends with a column for each prefix and metric. */
static void begin_measured_table(const struct writer *writer, const char *name, const char *columns,
                                 const char *const prefixes[])
{
    g_autoptr(GString) all = g_string_new(columns);
    for (; *prefixes; prefixes++)
        for (guint i = 0; i < writer->metrics->len; i++) {
            const struct summed_metric *summed = summed_metric_at(writer->metrics, i);
            g_string_append_printf(all, ",\n  \"%s%s\" %s", *prefixes, summed->identifier,
                                   summed->metric->kind == METRIC_TIME ? "REAL" : "INTEGER");
        }
    database_begin_table(writer->database, name, all->str);
}

static void put_metrics(const struct writer *writer, const uint64_t *values)
{
    for (guint i = 0; i < writer->metrics->len; i++) {
        const struct metric *metric = summed_metric_at(writer->metrics, i)->metric;
        if (metric->kind == METRIC_TIME)
            database_put_real(writer->database, metric_value(metric, values));
        else
            database_put_integer(writer->database, metric_amount(metric, values));
    }
}

static void put_place(struct database *database, struct source_place place)
{
    database_put_text(database, place.file ? place.file->path : NULL);
    database_put_if_known(database, place.line, place.line);
}

static void put_command(const struct writer *writer, char *const words[])
{
    g_autofree char *command = disclosed_command(writer->analysis, words);
    database_put_text(writer->database, command);
}

static void put_description(const struct writer *writer)
{
    struct database *database = writer->database;
    database_begin_table(
        database, "experiments",
        "\n  id INTEGER PRIMARY KEY, path TEXT, command TEXT,"
        "\n  side INTEGER /* of a comparison; its totals are sums over its experiments */");
    for (guint i = 0; i < writer->catalog->experiments->len; i++) {
        const struct experiment *experiment = writer->catalog->experiments->pdata[i];
        database_put_integer(database, i + 1);
        database_put_text(database, experiment->path);
        put_command(writer, experiment->manifest.command);
        database_put_integer(database, side_of(&writer->catalog->sides, i) + 1);
    }
    database_begin_table(database, "metrics", "\n  name TEXT, column_name TEXT, unit TEXT");
    for (guint i = 0; i < writer->metrics->len; i++) {
        const struct summed_metric *summed = summed_metric_at(writer->metrics, i);
        database_put_text(database, summed->metric->name);
        database_put_text(database, summed->identifier);
        database_put_text(database, summed->metric->kind == METRIC_TIME ? "seconds" : "count");
    }
    database_begin_table(database, "warnings", "\n  text TEXT");
    g_autoptr(GPtrArray) warnings = describe_warnings(writer->analysis);
    for (guint i = 0; i < warnings->len; i++)
        database_put_text(database, warnings->pdata[i]);
}

static void put_processes(const struct writer *writer)
{
    struct database *database = writer->database;
    database_begin_table(database, "processes",
                         "\n  id INTEGER PRIMARY KEY /* as for -process_select */,"
                         "\n  experiment INTEGER REFERENCES experiments,"
                         "\n  pid INTEGER, parent_pid INTEGER, command TEXT, title TEXT");
    for (guint i = 0; i < writer->catalog->processes->len; i++) {
        const struct process *process = writer->catalog->processes->pdata[i];
        const struct stream_index *stream = process_last_stream(process);
        guint experiment = 0;
        g_ptr_array_find(writer->catalog->experiments, process->experiment, &experiment);
        database_put_integer(database, process->index + 1);
        database_put_integer(database, experiment + 1);
        database_put_integer(database, stream->pid);
        database_put_integer(database, stream->parent_pid);
        put_command(writer, stream->command);
        database_put_text(database, disclosed_title(writer->analysis, process));
    }
}

static void put_threads(const struct writer *writer, const GArray *tracks)
{
    struct database *database = writer->database;
    database_begin_table(database, "threads",
                         "\n  id INTEGER PRIMARY KEY, process INTEGER REFERENCES processes,"
                         "\n  number INTEGER /* as for -thread_select */, tid INTEGER, name TEXT");
    for (guint i = 0; i < tracks->len; i++) {
        const struct thread_totals *thread = g_array_index(tracks, struct track, i).thread;
        database_put_integer(database, i + 1);
        database_put_integer(database, thread->process->index + 1);
        database_put_integer(database, thread->number);
        database_put_integer(database, thread->tid);
        g_autofree char *name = disclosed_thread_name(writer->analysis, thread);
        database_put_text(database, name);
    }
}

static void put_code(const struct writer *writer, const struct view *view)
{
    struct database *database = writer->database;
    database_begin_table(database, "objects",
                         "\n  id INTEGER PRIMARY KEY, name TEXT, path TEXT, build_id TEXT");
    for (guint i = 0; i < writer->catalog->objects->len; i++) {
        const struct load_object *object = writer->catalog->objects->pdata[i];
        database_put_integer(database, object->index);
        database_put_text(database, object->name);
        database_put_text(database, object->identity->path);
        database_put_text(database, object->identity->build_id);
    }
    database_begin_table(database, "functions",
                         "\n  id INTEGER PRIMARY KEY /* 0 is <Total> */, name TEXT, symbol TEXT,"
                         "\n  object INTEGER REFERENCES objects, path TEXT, line INTEGER");
    for (guint i = 0; i < view->functions->len; i++) {
        const struct function *function = view->functions->pdata[i];
        database_put_integer(database, function->number);
        database_put_text(database, function->name);
        database_put_text(database, function->symbol ? function->symbol->name : NULL);
        database_put_if_known(database, function->object,
                              function->object ? function->object->index : 0);
        put_place(database, function->declared);
    }
    database_begin_table(database, "frames",
                         "\n  id INTEGER PRIMARY KEY, function INTEGER REFERENCES functions,"
                         "\n  address INTEGER /* in the object's file; of a call, any byte */,"
                         "\n  path TEXT, line INTEGER");
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        database_put_integer(database, i);
        database_put_integer(database, frame->function->number);
        database_put_if_known(database, site_has_public_address(frame->site), frame->site->address);
        put_place(database, frame->place);
    }
}

static void put_stacks(struct database *database, const struct tree *stacks)
{
    database_begin_table(database, "stacks",
                         "\n  id INTEGER PRIMARY KEY /* 0 is the root */,"
                         "\n  parent INTEGER REFERENCES stacks,"
                         "\n  frame INTEGER REFERENCES frames /* the innermost */");
    for (uint32_t stack = 0; stack < stacks->count; stack++) {
        database_put_integer(database, stack);
        database_put_if_known(database, stack != TREE_ROOT, tree_node(stacks, stack).parent);
        database_put_integer(database, tree_node(stacks, stack).site);
    }
}

static void put_untimed(const struct writer *writer, const struct tree *stacks)
{
    enum { UNKNOWN_COLUMNS = 3 };
    const struct sides *sides = &writer->catalog->sides;
    for (uint32_t stack = 0; stack < stacks->count; stack++)
        for (uint32_t side = 0; side < sides->count; side++) {
            const uint64_t *values = side_values(sides, tree_weights(stacks, stack), side);
            if (are_all_zero(values, sides->width))
                continue;
            for (int i = 0; i < UNKNOWN_COLUMNS; i++)
                database_put_text(writer->database, NULL);
            database_put_integer(writer->database, stack);
            database_put_integer(writer->database, side + 1);
            database_put_text(writer->database, NULL);
            put_metrics(writer, values);
        }
}

static void put_samples(const struct writer *writer, const struct timeline *loaded)
{
    struct database *database = writer->database;
    begin_measured_table(
        writer, "samples",
        "\n  time REAL /* seconds into the run; NULL for <Unsampled> and merged sums */,"
        "\n  thread INTEGER REFERENCES threads, phase TEXT,"
        "\n  stack INTEGER REFERENCES stacks," SIDE_COLUMN ","
        "\n  wait TEXT /* 'blocked', 'idle' or 'waiting for a CPU' for a wait that ends at"
        "\n               `time` and lasts `wall`, and counts as no sample; else NULL */",
        (const char *const[]){"", NULL});
    for (guint i = 0; i < loaded->tracks->len; i++) {
        const struct track *track = &g_array_index(loaded->tracks, struct track, i);
        for (size_t j = 0; j < track->count; j++) {
            const struct timed_sample *sample = &track->samples[j];
            const struct amounts amounts = timed_sample_amounts(sample);
            database_put_real(database, (double)sample->elapsed / 1e9);
            database_put_integer(database, i + 1);
            database_put_text(database, sample->phase);
            database_put_integer(database, sample->stack);
            database_put_integer(database, sample->process->side + 1);
            database_put_text(database, sample->state == STATE_RUNNING
                                            ? NULL
                                            : thread_state_names[sample->state]);
            put_metrics(writer, amounts.value);
        }
    }
    put_untimed(writer, loaded->stacks);
}

static void put_totals(const struct writer *writer, const struct profile *profile,
                       const struct view *view)
{
    const size_t width = writer->catalog->width;
    const struct sides *sides = &writer->catalog->sides;
    g_autofree uint64_t *values = measure_groups(profile, view, NULL, view->functions->len);
    begin_measured_table(writer, "totals",
                         "\n  function INTEGER REFERENCES functions, name TEXT," SIDE_COLUMN,
                         (const char *const[]){"exclusive_", "inclusive_", NULL});
    for (guint i = 0; i < view->functions->len; i++) {
        const struct function *function = view->functions->pdata[i];
        const uint64_t *exclusive = measured(values, width, i, EXCLUSIVE),
                       *inclusive = exclusive + width;
        if (are_all_zero(inclusive, width))
            continue;
        for (uint32_t side = 0; side < sides->count; side++) {
            database_put_integer(writer->database, function->number);
            database_put_text(writer->database, function->name);
            database_put_integer(writer->database, side + 1);
            put_metrics(writer, side_values(sides, exclusive, side));
            put_metrics(writer, side_values(sides, inclusive, side));
        }
    }
}

bool export_sqlite(const struct analysis *analysis, FILE *out, GError **error)
{
    FOR_FEATURES_WITH(check_tables, feature) {
        if (!feature->check_tables(analysis, error))
            return false;
    }
    struct database *database = database_new(error);
    if (!database)
        return false;
    g_autoptr(timeline) loaded = timeline_load(analysis);
    g_autoptr(GArray) metrics = describe_metrics(analysis);
    const struct writer writer = {database, analysis, analysis->catalog, metrics};
    put_description(&writer);
    put_processes(&writer);
    put_threads(&writer, loaded->tracks);
    put_code(&writer, loaded->view);
    put_stacks(database, loaded->stacks);
    put_samples(&writer, loaded);
    put_totals(&writer, analysis_profile(analysis), loaded->view);
    FOR_FEATURES_WITH(add_tables, feature) {
        feature->add_tables(analysis, database);
    }
    database_run(database,
                 "CREATE VIEW leaves /* each sample with its innermost frame */ AS\n"
                 "  SELECT functions.name AS function, frames.path, frames.line, samples.*\n"
                 "  FROM samples JOIN stacks ON stacks.id = samples.stack\n"
                 "  JOIN frames ON frames.id = stacks.frame\n"
                 "  JOIN functions ON functions.id = frames.function");
    return database_finish(database, out, error);
}
