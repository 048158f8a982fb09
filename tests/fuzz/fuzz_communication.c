/* The records of collect --comm, through their reader and every report. The input is the records of
 * one block, in the only stream of an experiment. Its length chooses the settings. */
#include "analyzer/features/communication/commands.h"
#include "analyzer/features/communication/heat_map.h"
#include "analyzer/features/communication/settings.h"
#include "analyzer/merge/block_file.h"
#include "common/format/process_encoder.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder, *streams, *stream;

static void remove_folder(void)
{
    g_autofree char *manifest = g_build_filename(folder, MANIFEST_FILE, NULL);
    unlink(stream);
    unlink(manifest);
    rmdir(streams);
    rmdir(folder);
}

static void make_folder(void)
{
    folder = g_dir_make_tmp(NULL, NULL);
    streams = g_build_filename(folder, STREAMS_FOLDER, NULL);
    stream = g_build_filename(streams, "run.1" STREAM_SUFFIX, NULL);
    atexit(remove_folder);
    const struct manifest manifest = {
        .architecture = "any", .metric_count = 1, .metrics = {{.name = "instructions"}}};
    if (g_mkdir_with_parents(streams, 0700) || !manifest_write(&manifest, folder, NULL))
        abort();
}

static void add_fields(struct block_file *out, uint64_t serial, struct process_fields fields)
{
    uint8_t bytes[MAX_PROCESS_RECORD_SIZE];
    g_byte_array_append(out->payload, bytes, (guint)encode_process_record(bytes, serial, &fields));
    block_file_add(out, fields.type);
}

static void write_stream(const uint8_t *data, size_t size)
{
    unlink(stream);
    struct block_file out = block_file_create(stream, BLOCK_PROCESS);
    add_fields(&out, 1, start_fields(&(struct process_start){.process = 1, .command = ""}));
    for (uint64_t i = 0; i < 2; i++)
        add_fields(&out, 2 + i,
                   mapping_fields(&(struct mapping_facts){.id = 1 + i,
                                                          .kind = MAPPING_ELF,
                                                          .start = 32 * i,
                                                          .end = 32 * i + 32,
                                                          .path = i ? "/gone/a" : "/gone/b"}));
    block_file_end_block(&out);
    out.kind = BLOCK_COMMUNICATION;
    g_byte_array_append(out.records, data, (guint)size);
    block_file_end_block(&out);
    if (!block_file_close(&out, NULL))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static checked_report *const reports[] = {report_comm,           report_comm_matrix,
                                              report_comm_functions, report_comm_objects,
                                              report_comm_consumers, report_comm_summary};
    static const struct format *const formats[] = {&text_format, &csv_format, &json_format};
    static FILE *nowhere;
    if (!folder) {
        make_folder();
        nowhere = stderr = fopen("/dev/null", "w"); /* libFuzzer keeps its own */
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    }
    write_stream(data, size);
    struct catalog *catalog = catalog_open((const char *[]){folder}, 1, NULL, NULL);
    if (!catalog)
        abort();
    struct analysis *analysis = analysis_new(catalog);
    analysis->printer->out = nowhere;
    analysis->printer->format = formats[size % COUNT_OF(formats)];
    comm_settings_of(analysis)->grouping =
        (enum comm_grouping)(size / COUNT_OF(formats) % GROUPINGS);
    analysis->order.is_by_label = size % 5 == 0;
    for (size_t i = 0; i < COUNT_OF(reports); i++)
        reports[i](analysis, NULL);
    export_communication(analysis, nowhere, NULL);
    json_decref(page_communication(analysis));
    analysis_free(analysis);
    return 0;
}
