#include "analyzer/perfdata/data_reader.h"

#include "analyzer/perfdata/event_metrics.h"
#include "analyzer/perfdata/record_buffer.h"
#include "common/host/text.h"
#include "common/perf/ordering.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

/* The records that perf adds to the kernel's. */
enum {
    TOOL_ATTR = 64,
    TOOL_EVENT_TYPE,
    TOOL_TRACING_DATA,
    TOOL_BUILD_ID,
    TOOL_FINISHED_ROUND,
    TOOL_ID_INDEX,
    TOOL_AUXTRACE_INFO,
    TOOL_AUXTRACE,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED,
    TOOL_COMPRESSED2 = 83,
};

/* Bytes that may wait for their turn. Only a recording without rounds comes near it. */
#define MOST_WAITING (UINT64_C(1) << 30)

struct data_reader {
    struct recording *recording;
    struct transcriber *transcriber;
    struct record_buffer stored, expanded;
    ZSTD_DStream *expander;
    const char *expansion_problem;
    struct ordering ordering;
    uint64_t latest_of_last_round;
    bool ends_rounds;
    uint64_t trace_kind, orphans;
};

struct data_reader *data_reader_new(struct recording *recording, struct transcriber *transcriber)
{
    struct data_reader *reader = g_new(struct data_reader, 1);
    *reader = (struct data_reader){.recording = recording, .transcriber = transcriber};
    return reader;
}

static void deliver(const struct timed_record *timed, void *context)
{
    struct data_reader *reader = context;
    struct recorded_event *event = timed->event;
    if (!event->is_planned && perf_record_at(timed->bytes).type == PERF_RECORD_SAMPLE)
        plan_metrics(reader->recording, reader->transcriber, event);
    transcriber_take(reader->transcriber, &event->counts, timed->bytes, timed->time);
}

static void release(struct data_reader *reader, uint64_t time)
{
    ordering_release(&reader->ordering, time, deliver, reader);
    record_buffer_release(&reader->stored, time);
    record_buffer_release(&reader->expanded, time);
}

static void take_kernel_record(struct data_reader *reader, const void *bytes)
{
    const struct recording *recording = reader->recording;
    struct recorded_event *const first =
        recording->events->len ? recording->events->pdata[0] : NULL;
    const uint64_t id =
        recording->events->len > 1 ? perf_record_id(&first->counts.attr, perf_record_at(bytes)) : 0;
    struct recorded_event *event =
        id ? g_hash_table_lookup(recording->events_by_id, GSIZE_TO_POINTER(id)) : first;
    if (!event && perf_record_at(bytes).type != PERF_RECORD_SAMPLE)
        event = first;
    reader->orphans += !event;
    if (!event)
        return;
    const uint64_t time = perf_record_time(&event->counts.attr, perf_record_at(bytes));
    /* Without times on the other records, only the file's order puts them among the samples. */
    if (time && event->counts.attr.sample_id_all)
        ordering_add(&reader->ordering, (struct timed_record){time, bytes, event});
    else
        deliver(&(struct timed_record){time, bytes, event}, reader);
}

static void take_attr(struct recording *recording, struct cursor body)
{
    struct cursor start = body;
    const uint64_t size = cursor_fixed(&start, sizeof size) >> 32; /* after the type */
    const struct cursor attr = cursor_take(&body, size ? size : PERF_ATTR_SIZE_VER0);
    if (attr.failed || !recording_add_event(recording, attr, body))
        texts_add_once(recording->missing,
                       "the description of an event is damaged, or there are over %d",
                       MAX_RECORDED_EVENTS);
}

static void say_trace_is_unread(const struct data_reader *reader)
{
    static const char *const kinds[] = {"hardware", "Intel PT", "Intel BTS", "CoreSight ETM",
                                        "Arm SPE"};
    texts_add_once(reader->recording->warnings,
                   "its %s trace is not supported, and only the rest was read; 'perf inject "
                   "--itrace' turns a trace into samples",
                   kinds[reader->trace_kind < COUNT_OF(kinds) ? reader->trace_kind : 0]);
}

static void take_tool_record(struct data_reader *reader, struct record_buffer *buffer,
                             const void *bytes)
{
    struct recording *recording = reader->recording;
    struct perf_record record = perf_record_at(bytes);
    if (record.type == TOOL_FINISHED_ROUND && reader->ends_rounds) {
        /* Each ring has been read again since, so nothing earlier is still to come. */
        release(reader, reader->latest_of_last_round);
        reader->latest_of_last_round = reader->ordering.latest;
    } else if (record.type == TOOL_ATTR) {
        take_attr(recording, record.body);
    } else if (record.type == TOOL_EVENT_TYPE) {
        recording_take_event_type(recording, record.body);
    } else if (record.type == TOOL_EVENT_UPDATE) {
        recording_take_event_update(recording, record.body);
    } else if (record.type == TOOL_BUILD_ID) {
        recording_take_build_id(recording, record);
    } else if (record.type == TOOL_FEATURE) {
        const uint64_t feature = cursor_fixed(&record.body, sizeof feature);
        recording_take_feature(recording, feature, record.body);
    } else if (record.type == TOOL_TRACING_DATA) {
        buffer->to_skip = cursor_fixed(&record.body, sizeof(uint32_t));
    } else if (record.type == TOOL_AUXTRACE_INFO) {
        reader->trace_kind = cursor_fixed(&record.body, sizeof(uint32_t));
    } else if (record.type == TOOL_AUXTRACE) {
        buffer->to_skip = cursor_fixed(&record.body, sizeof(uint64_t));
        say_trace_is_unread(reader);
    }
}

static inline void take_record(struct data_reader *reader, struct record_buffer *buffer,
                               const void *bytes)
{
    if (perf_record_at(bytes).type < TOOL_ATTR)
        take_kernel_record(reader, bytes);
    else
        take_tool_record(reader, buffer, bytes);
}

static uint8_t *room_in(struct data_reader *reader, struct record_buffer *buffer, size_t *room)
{
    if (record_buffer_size(buffer) >= MOST_WAITING) {
        texts_add_once(reader->recording->warnings,
                       "its records could be put in order of time only 1 GiB at a time, so some "
                       "samples may lack their load object");
        release(reader, UINT64_MAX);
    }
    return record_buffer_room(buffer, reader->ordering.latest, room);
}

/* All the compressed records of a file are one zstd stream, and a record may span two of them. */
static void expand(struct data_reader *reader, struct perf_record record)
{
    if (record.type == TOOL_COMPRESSED2)
        record.body = cursor_take(&record.body, cursor_fixed(&record.body, sizeof(uint64_t)));
    reader->expander = reader->expander ? reader->expander : ZSTD_createDStream();
    ZSTD_inBuffer in = {record.body.at, cursor_left(&record.body), 0};
    for (ZSTD_outBuffer out = {0};
         !reader->expansion_problem && (in.pos < in.size || out.pos == out.size);) {
        out.pos = 0;
        out.dst = room_in(reader, &reader->expanded, &out.size);
        const size_t result = ZSTD_decompressStream(reader->expander, &out, &in);
        record_buffer_fill(&reader->expanded, out.pos);
        for (const void *bytes; (bytes = record_buffer_take(&reader->expanded));)
            take_record(reader, &reader->expanded, bytes);
        if (ZSTD_isError(result) || reader->expanded.is_corrupt)
            reader->expansion_problem =
                ZSTD_isError(result) ? ZSTD_getErrorName(result) : "a record has no size";
    }
}

static void say_what_is_missing(const struct data_reader *reader, uint64_t offset, int error,
                                bool is_short)
{
    GPtrArray *missing = reader->recording->missing;
    if (reader->expansion_problem)
        texts_add_once(missing, "its compressed data is damaged (%s); what came before is here",
                       reader->expansion_problem);
    if (error)
        texts_add_once(missing, "it could not be read to its end (%s); what came before is here",
                       g_strerror(error));
    else if (reader->stored.is_corrupt)
        texts_add_once(missing,
                       "its data is damaged after %" PRIu64 " bytes; what came before is here",
                       offset);
    else if (is_short || record_buffer_is_midway(&reader->stored))
        texts_add_once(missing,
                       "it is truncated after %" PRIu64
                       " bytes of data; those are here. Copy it again if the original is whole",
                       offset);
}

void data_reader_read(struct data_reader *reader, int fd, uint64_t size, bool ends_rounds)
{
    struct record_buffer *stored = &reader->stored;
    reader->ends_rounds = ends_rounds;
    uint64_t done = 0;
    ssize_t got = 1;
    while (done < size && got > 0 && !stored->is_corrupt) {
        size_t room;
        uint8_t *const place = room_in(reader, stored, &room);
        got = read(fd, place, MIN(room, size - done));
        done += (uint64_t)MAX(got, 0);
        record_buffer_fill(stored, (size_t)MAX(got, 0));
        for (const void *bytes; (bytes = record_buffer_take(stored));) {
            const struct perf_record record = perf_record_at(bytes);
            if (record.type == TOOL_COMPRESSED || record.type == TOOL_COMPRESSED2)
                expand(reader, record);
            else
                take_record(reader, stored, bytes);
        }
    }
    say_what_is_missing(reader, done - (stored->filled - stored->taken), got < 0 ? errno : 0,
                        done < size && size != UINT64_MAX);
    record_buffer_restart(stored);
    record_buffer_restart(&reader->expanded);
    ZSTD_freeDStream(g_steal_pointer(&reader->expander));
    reader->expansion_problem = NULL;
}

void data_reader_finish(struct data_reader *reader)
{
    release(reader, UINT64_MAX);
    const uint64_t unused = reader->orphans + reader->transcriber->malformed_records;
    if (unused)
        texts_add_once(reader->recording->missing,
                       "%" PRIu64
                       " of its records are damaged or of no known event, and were skipped",
                       unused);
    ordering_clear(&reader->ordering);
    record_buffer_clear(&reader->stored);
    record_buffer_clear(&reader->expanded);
    g_free(reader);
}
