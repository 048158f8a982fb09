/* Streams from the real writer through the real loader, with what only hardware would produce. The
 * samples point into this very program. */
#include "analyzer/cli/session.h"
#include "analyzer/reports/reports.h"
#include "collector/writer/process_writer.h"
#include "collector/writer/sample_writer.h"
#include "common/host/files.h"
#include "common/store/staging.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>
#include <linux/perf_event.h>

enum { CYCLES, INSTRUCTIONS, MISSES, BIAS = 0x10000000 };

/* caller calls callee; stranger has nothing to do with either. */
#define FUNCTION(name, body) \
    ".text\n.type " #name ", %function\n" #name ":\n" body ".size " #name ", . - " #name "\n"
#if defined(__x86_64__)
#define CALL "call "
#define LOAD "mov (%rdi), %rax"
#else
#define CALL "bl "
#define LOAD "ldr x0, [x0]"
#endif
__asm__(FUNCTION(callee, "nop\nloads: " LOAD "\nloaded: nop\nreturns: ret\n")
            FUNCTION(caller, "nop\ncalls: " CALL "callee\nreturned: nop\nlater: ret\n")
                FUNCTION(stranger, "nop\nelsewhere: ret\n"));

static struct {
    char *folder, *stream_path, *program_path;
    struct elf_file *program;
    int fd;
    struct stream stream;
    struct process_writer process;
    struct sample_writer samples;
} recording;

struct label {
    const char *name;
    uint64_t address;
};

static void match_label(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                        void *context)
{
    (void)unit;
    struct label *label = context;
    if (strcmp(name, label->name) == 0)
        label->address = symbol->st_value;
}

static uint64_t at(const char *name)
{
    struct label label = {name, 0};
    elf_file_visit_symbols(recording.program, match_label, &label);
    assert_true(label.address);
    return BIAS + label.address;
}

static int open_stream(void)
{
    return recording.fd;
}

static void keep_stream_open(int fd)
{
    (void)fd;
}

static void map_program(uint64_t time, const char *path)
{
    struct stat status;
    assert_int_equal(stat(recording.program_path, &status), 0);
    assert_true(write_mapping(&recording.process,
                              &(struct mapping_facts){.time = time,
                                                      .id = time,
                                                      .kind = MAPPING_ELF,
                                                      .start = BIAS,
                                                      .end = 2 * BIAS,
                                                      .bias = BIAS,
                                                      .file_size = (uint64_t)status.st_size,
                                                      .modified = modified_time(&status),
                                                      .path = path}));
}

static int start_recording(void **state)
{
    (void)state;
    memset(&recording, 0, sizeof recording);
    recording.folder = g_dir_make_tmp(NULL, NULL);
    recording.stream_path =
        g_build_filename(recording.folder, STREAMS_FOLDER, "run.1" STREAM_SUFFIX, NULL);
    recording.program_path = g_file_read_link("/proc/self/exe", NULL);
    recording.program = elf_file_open(recording.program_path);
    g_autofree char *streams = g_path_get_dirname(recording.stream_path);
    mkdir(streams, 0700);
    recording.fd = open(recording.stream_path, O_RDWR | O_CREAT, 0600);
    recording.stream = (struct stream){
        .open = open_stream, .close = keep_stream_open, .page_size = (size_t)getpagesize()};
    recording.process.stream = recording.samples.stream = &recording.stream;
    const struct manifest manifest = {
        .architecture = "any",
        .metric_count = 3,
        .metrics = {{"cycles", false, CAUSE_TIME, PRECISION_SKID, 1000, false},
                    {"instructions", false, CAUSE_OTHER, PRECISION_SKID, 1000, false},
                    {"cache-misses", false, CAUSE_MEMORY, PRECISION_NEXT, 10, false}}};
    assert_true(manifest_write(&manifest, recording.folder, NULL));
    assert_true(write_start(&recording.process, &(struct process_start){.process = 1, .pid = 1}));
    map_program(1, recording.program_path);
    assert_true(write_thread(&recording.samples, &(struct thread_identity){1, 1, "main"}));
    return 0;
}

static int remove_recording(void **state)
{
    (void)state;
    g_autofree char *manifest = g_build_filename(recording.folder, MANIFEST_FILE, NULL);
    g_autofree char *streams = g_path_get_dirname(recording.stream_path);
    const int result = close(recording.fd) | unlink(recording.stream_path) | unlink(manifest) |
                       rmdir(streams) | rmdir(recording.folder);
    elf_file_close(recording.program);
    g_free(recording.folder);
    g_free(recording.stream_path);
    g_free(recording.program_path);
    return result;
}

/* The signal arrived at `pc`, in a function called from `returned` if that is not 0. */
static void record(struct sample sample, uint64_t pc, uint64_t returned)
{
    const uint64_t frames[] = {pc + 1, returned};
    sample.time = sample.time ? sample.time : 5;
    sample.weight = sample.weight ? sample.weight : 1;
    sample.flags |= sample.event_pc ? SAMPLE_HAS_EVENT_PC : 0;
    assert_true(write_sample(&recording.samples, &sample, frames, returned ? 2 : 1));
}

static json_t *report_on(const char *path, const char *script)
{
    char *text;
    size_t size;
    struct analysis *analysis = analysis_new(catalog_open(&path, 1, NULL, NULL));
    FILE *out = analysis->printer->out = open_memstream(&text, &size);
    analysis->printer->format = &json_format;
    analysis->view_mode = VIEW_MACHINE;
    report_overview(analysis);
    g_auto(GStrv) lines = g_strsplit(script, "\n", 0);
    for (char **line = lines; *line; line++)
        assert_true(session_run_line(&(struct session){.analysis = analysis}, *line, NULL));
    analysis_free(analysis);
    fclose(out);
    json_t *json = json_loads(text, 0, NULL);
    free(text);
    assert_non_null(json);
    return json;
}

/* The caller removes it, and frees the path. */
static char *merged_recording(void)
{
    char *path = g_build_filename(recording.folder, "merged.er", NULL);
    struct analysis *analysis =
        analysis_new(catalog_open((const char *[]){recording.folder}, 1, NULL, NULL));
    assert_true(merge_experiments(analysis, path, NULL));
    analysis_free(analysis);
    return path;
}

/* A merge must not change it. */
static json_t *report(const char *script)
{
    json_t *json = report_on(recording.folder, script);
    if (strcmp(script, "data") == 0)
        return json;
    g_autofree char *path = merged_recording();
    json_t *merged = report_on(path, script);
    remove_tree(path);
    json_object_set_new(json_object_get(merged, "overview"), "merged", json_false());
    assert_true(json_equal(json, merged));
    json_decref(merged);
    return json;
}

/* The exclusive metric of the rows of `table` whose `field` is `value`. */
static double sum_where(const json_t *json, const char *table, const char *field, const char *value,
                        const char *metric)
{
    const json_t *rows = json_object_get(json, table);
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_strcmp0(json_string_value(json_object_get(json_array_get(rows, i), field)), value) ==
            0)
            sum += json_number_value(
                json_object_get(json_object_get(json_array_get(rows, i), "exclusive"), metric));
    return sum;
}

static void an_event_in_another_function_mends_the_stack_or_marks_it(void **state)
{
    (void)state;
    const struct sample exact = {.metric = MISSES, .flags = SAMPLE_EXACT_PC};
    struct sample sample = exact;
    sample.event_pc = at("caller"), sample.weight = 1; /* and then it called */
    record(sample, at("loads"), at("returned"));
    sample.event_pc = at("loads"), sample.weight = 2; /* and then it returned */
    record(sample, at("later"), 0);
    sample.event_pc = at("elsewhere"), sample.weight = 4;
    record(sample, at("loads"), at("returned"));
    json_t *json = report("folded");
    assert_int_equal(sum_where(json, "folded", "stack", "caller", "cache-misses"), 1);
    assert_int_equal(sum_where(json, "folded", "stack", "caller;callee", "cache-misses"), 2);
    assert_int_equal(
        sum_where(json, "folded", "stack", "caller;<Uncertain-caller>;stranger", "cache-misses"),
        4);
    json_decref(json);
}

static void broken_stacks_can_be_focused_on(void **state)
{
    (void)state;
    record((struct sample){.weight = 1}, at("loads"), at("returned"));
    record((struct sample){.weight = 2, .flags = WALK_FAILED}, at("loads"), 0);
    json_t *json = report("focus unwind-failed\nfunctions");
    assert_int_equal(sum_where(json, "functions", "name", "callee", "cycles"), 2);
    json_decref(json);
}

static void a_last_branch_can_charge_the_call_before_a_functions_entry(void **state)
{
    (void)state;
    record((struct sample){.metric = MISSES,
                           .flags = SAMPLE_HAS_LAST_BRANCH,
                           .branch_from = at("calls"),
                           .branch_to = at("callee")},
           at("callee"), at("returned"));
    record((struct sample){.metric = MISSES, .weight = 2}, at("callee"), at("returned"));
    json_t *json = report("pcs");
    g_autofree char *call = g_strdup_printf("%#lx", (unsigned long)(at("calls") - BIAS));
    assert_int_equal(sum_where(json, "pcs", "address", call, "cache-misses"), 1);
    assert_int_equal(sum_where(json, "pcs", "attribution", "branch-target", "cache-misses"), 2);
    json_decref(json);
}

static void multiplexed_counts_are_scaled_flagged_and_divided(void **state)
{
    (void)state;
    record((struct sample){.metric = CYCLES,
                           .weight = 1000,
                           .flags = SAMPLE_MULTIPLEXED,
                           .time_enabled = 400,
                           .time_running = 100},
           at("loads"), 0);
    record((struct sample){.metric = INSTRUCTIONS, .weight = 2000}, at("loads"), 0);
    record((struct sample){.metric = MISSES, .weight = 10}, at("loaded"), 0);
    write_tally(&recording.samples, TALLY_LOST_RECORDS, CYCLES, 3);
    write_tally(&recording.samples, TALLY_THROTTLES, CYCLES, 2);
    json_t *json = report("functions");
    assert_int_equal(sum_where(json, "functions", "name", "callee", "cycles"), 4000);
    assert_true(sum_where(json, "functions", "name", "callee", "ipc") == 0.5);
    assert_true(sum_where(json, "functions", "name", "callee", "cache-misses-pki") == 5);
    const char *multiplexed;
    int lost, throttles;
    assert_int_equal(json_unpack(json, "{s{s[s!] si si}}", "overview", "multiplexed", &multiplexed,
                                 "lost_samples", &lost, "throttles", &throttles),
                     0);
    assert_string_equal(multiplexed, "cycles");
    assert_int_equal(lost, 3);
    assert_int_equal(throttles, 2);
    json_decref(json);
}

static void an_invalid_data_address_is_counted_under_its_reason(void **state)
{
    (void)state;
    struct sample sample = {.metric = MISSES,
                            .flags = SAMPLE_HAS_DATA_ADDRESS | SAMPLE_HAS_DATA_SOURCE,
                            .data_address = at("recording") + 8,
                            .data_place = PLACE_MAPPING,
                            .data_source = PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L3)};
    record(sample, at("loaded"), 0);
    sample.weight = 2;
    sample.data_source =
        PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE);
    record(sample, at("returned"), 0);
    json_t *json = report("data");
    assert_int_equal(sum_where(json, "data", "name", "recording", "cache-misses"), 1);
    assert_int_equal(sum_where(json, "data", "name", "<Invalid: branch target>", "cache-misses"),
                     2);
    assert_int_equal(sum_where(json, "data_levels", "name", "L3", "cache-misses"), 1);
    assert_int_equal(sum_where(json, "data_levels", "name", "remote RAM", "cache-misses"), 2);
    json_decref(json);
}

static void an_address_belongs_to_what_was_mapped_at_the_time(void **state)
{
    (void)state;
    record((struct sample){.time = 9}, at("loads"), 0);
    map_program(10, "/gone/successor.so");
    sample_writer_forget_stack(&recording.samples);
    record((struct sample){.time = 10, .weight = 2}, at("loads"), 0);
    json_t *json = report("functions");
    assert_int_equal(sum_where(json, "functions", "name", "callee", "cycles"), 1);
    assert_int_equal(sum_where(json, "functions", "object", "successor.so", "cycles"), 2);
    json_decref(json);
}

static void describe_words(const struct observed_sample *observed, void *text)
{
    const struct sample *sample = observed->sample;
    g_string_append_printf(text, "%d of state %d:", (int)observed->count,
                           (int)sample->language_state);
    for (uint32_t i = 0; i < sample->language_depth; i++)
        g_string_append_printf(text, " %lx", (unsigned long)sample->language_words[i]);
    g_string_append_c(text, ';');
}

static void a_merge_keeps_a_languages_state_and_words(void **state)
{
    (void)state;
    const uint64_t words[] = {UINT64_MAX, BIAS + 5, 0};
    for (uint32_t i = 0; i < 7; i++)
        record((struct sample){.time = 5 + i,
                               .flags = SAMPLE_HAS_LANGUAGE,
                               .language = LANGUAGE_JAVA,
                               .language_state = i == 6,
                               .language_words = words,
                               .language_depth = i < 4 ? 3 : 1},
               at("loads"), 0);
    g_autofree char *path = merged_recording();
    struct catalog *catalog = catalog_open((const char *[]){path}, 1, NULL, NULL);
    g_autoptr(GString) seen = g_string_new(NULL);
    profile_free(
        profile_load(catalog, &(struct load_options){.observe = describe_words, .context = seen}));
    catalog_close(catalog);
    remove_tree(path);
    assert_string_equal(seen->str,
                        "4 of state 0: 0 10000005 ffffffffffffffff;"
                        "2 of state 0: ffffffffffffffff;1 of state 1: ffffffffffffffff;");
}

static void a_stream_cut_at_any_byte_yields_no_more_than_before(void **state)
{
    (void)state;
    const uint64_t leaves[] = {at("loads"), at("loaded"), at("returns")}, returned = at("returned");
    enum { SAMPLES = 700 };
    for (uint64_t i = 0; i < SAMPLES; i++)
        record((struct sample){.time = 5 + i * 1000}, leaves[i % 3], returned);
    write_end(&recording.process, END_EXIT, 1, 1);
    uint64_t before = SAMPLES;
    for (off_t size = (off_t)recording.stream.size; size >= 0; size--) {
        assert_int_equal(ftruncate(recording.fd, size), 0);
        struct catalog *catalog = catalog_open((const char *[]){recording.folder}, 1, NULL, NULL);
        const struct stream_index *stream =
            ((const struct image *)catalog->images->pdata[0])->stream;
        assert_true(stream->is_cut_short || !stream->has_ended ||
                    size == (off_t)recording.stream.size);
        if (size % 61 == 0 || size % BLOCK_UNIT < 32) { /* loading costs far more than indexing */
            struct profile *profile = profile_load(catalog, &(struct load_options){0});
            assert_in_range(profile->total.value[COLUMN_SAMPLES],
                            size == (off_t)recording.stream.size ? SAMPLES : 0, before);
            before = profile->total.value[COLUMN_SAMPLES];
            profile_free(profile);
        }
        catalog_close(catalog);
    }
}

#define WITH_RECORDING(test) \
    cmocka_unit_test_setup_teardown(test, start_recording, remove_recording)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RECORDING(an_event_in_another_function_mends_the_stack_or_marks_it),
        WITH_RECORDING(broken_stacks_can_be_focused_on),
        WITH_RECORDING(a_last_branch_can_charge_the_call_before_a_functions_entry),
        WITH_RECORDING(multiplexed_counts_are_scaled_flagged_and_divided),
        WITH_RECORDING(an_invalid_data_address_is_counted_under_its_reason),
        WITH_RECORDING(an_address_belongs_to_what_was_mapped_at_the_time),
        WITH_RECORDING(a_merge_keeps_a_languages_state_and_words),
        WITH_RECORDING(a_stream_cut_at_any_byte_yields_no_more_than_before)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
