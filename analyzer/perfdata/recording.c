#include "analyzer/perfdata/recording.h"

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME,
    FEATURE_OSRELEASE,
    FEATURE_VERSION,
    FEATURE_ARCH,
    FEATURE_NRCPUS,
    FEATURE_CPUDESC,
    FEATURE_CPUID,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC,
    FEATURE_STAT = 19,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
};

enum { BUILD_ID_ROOM = 20, BUILD_ID_HAS_SIZE = 1 << 15, SHORTEST_BUILD_ID = 8, UPDATE_NAME = 2 };

static void free_event(void *element)
{
    g_free(((struct recorded_event *)element)->name);
    g_free(element);
}

void recording_init(struct recording *recording)
{
    *recording =
        (struct recording){.events = g_ptr_array_new_with_free_func(free_event),
                           .events_by_id = g_hash_table_new(NULL, NULL),
                           .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                              (GDestroyNotify)g_bytes_unref),
                           .warnings = g_ptr_array_new_with_free_func(g_free),
                           .missing = g_ptr_array_new_with_free_func(g_free)};
}

void recording_clear(struct recording *recording)
{
    char *const texts[] = {recording->host,         recording->kernel, recording->perf_version,
                           recording->architecture, recording->cpu,    recording->cpu_id};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        g_free(texts[i]);
    g_strfreev(recording->command);
    g_ptr_array_unref(recording->events);
    g_hash_table_unref(recording->events_by_id);
    g_hash_table_unref(recording->build_ids);
    g_ptr_array_unref(recording->warnings);
    g_ptr_array_unref(recording->missing);
    manifest_clear(&recording->manifest);
}

bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids)
{
    if (recording->events->len == MAX_RECORDED_EVENTS)
        return false;
    struct recorded_event *event = g_new0(struct recorded_event, 1);
    event->counts.metric = event->counts.kernel_metric = NO_METRIC;
    if (cursor_left(&attr))
        memcpy(&event->counts.attr, attr.at, MIN(cursor_left(&attr), sizeof event->counts.attr));
    g_ptr_array_add(recording->events, event);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        g_hash_table_insert(recording->events_by_id,
                            GSIZE_TO_POINTER(cursor_fixed(&ids, sizeof(uint64_t))), event);
    return true;
}

static uint32_t read_u32(struct cursor *bytes)
{
    return (uint32_t)cursor_fixed(bytes, sizeof(uint32_t));
}

/* Up to its first NUL; NULL if that leaves nothing. */
static char *text_of(struct cursor bytes)
{
    return cursor_left(&bytes) && *bytes.at ? g_strndup((const char *)bytes.at, cursor_left(&bytes))
                                            : NULL;
}

static void set_text(char **text, struct cursor bytes)
{
    g_free(*text);
    *text = text_of(bytes);
}

static struct cursor read_string(struct cursor *bytes)
{
    return cursor_take(bytes, read_u32(bytes));
}

void recording_take_build_id(struct recording *recording, struct perf_record record)
{
    read_u32(&record.body); /* a process ID */
    const struct cursor id = cursor_take(&record.body, BUILD_ID_ROOM);
    size_t size = read_u32(&record.body) & UINT8_MAX;
    const uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    char *path = mode < PERF_RECORD_MISC_HYPERVISOR ? text_of(record.body) : NULL;
    if (!path)
        return;
    if (!(record.misc & BUILD_ID_HAS_SIZE)) /* an older perf fills a short one up with zeros */
        for (size = BUILD_ID_ROOM;
             size > SHORTEST_BUILD_ID && memcmp(id.at + size - 4, "\0\0\0", 4) == 0;)
            size -= 4;
    g_hash_table_insert(recording->build_ids, path, g_bytes_new(id.at, MIN(size, BUILD_ID_ROOM)));
}

static void read_build_ids(struct recording *recording, struct cursor bytes)
{
    for (struct perf_event_header header; cursor_left(&bytes) >= sizeof header;) {
        memcpy(&header, bytes.at, sizeof header);
        const struct cursor record = cursor_take(&bytes, header.size);
        if (record.failed || header.size < sizeof header)
            return;
        recording_take_build_id(recording, perf_record_at(record.at));
    }
}

static void read_command(struct recording *recording, struct cursor bytes)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (uint32_t count = read_u32(&bytes); count && cursor_left(&bytes); count--) {
        g_autofree char *word = text_of(read_string(&bytes));
        g_strv_builder_add(words, word ? word : "");
    }
    g_strfreev(recording->command);
    recording->command = g_strv_builder_end(words);
}

/* An event is known by its first ID, or else by its place. */
static void read_event_names(struct recording *recording, struct cursor bytes)
{
    const uint32_t count = read_u32(&bytes), attr_size = read_u32(&bytes);
    for (uint32_t i = 0; i < count && cursor_left(&bytes); i++) {
        cursor_take(&bytes, attr_size);
        const uint64_t id_count = read_u32(&bytes);
        const struct cursor name = read_string(&bytes);
        struct cursor ids = cursor_take(&bytes, id_count * sizeof(uint64_t));
        struct recorded_event *event =
            id_count                     ? g_hash_table_lookup(recording->events_by_id,
                                                               GSIZE_TO_POINTER(cursor_fixed(&ids, sizeof(uint64_t))))
            : i < recording->events->len ? recording->events->pdata[i]
                                         : NULL;
        if (event)
            set_text(&event->name, name);
    }
}

void recording_take_event_update(struct recording *recording, struct cursor body)
{
    const uint64_t type = cursor_fixed(&body, sizeof type), id = cursor_fixed(&body, sizeof id);
    struct recorded_event *event =
        g_hash_table_lookup(recording->events_by_id, GSIZE_TO_POINTER(id));
    if (event && type == UPDATE_NAME)
        set_text(&event->name, body);
}

/* It gives no type, so it can be trusted only for a tracepoint. */
void recording_take_event_type(struct recording *recording, struct cursor body)
{
    const uint64_t config = cursor_fixed(&body, sizeof config);
    for (guint i = 0; i < recording->events->len; i++) {
        struct recorded_event *event = recording->events->pdata[i];
        if (event->counts.attr.type == PERF_TYPE_TRACEPOINT && event->counts.attr.config == config)
            set_text(&event->name, body);
    }
}

bool recording_wants_feature(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENT_DESC) ||
           feature == FEATURE_STAT || feature == FEATURE_DIR_FORMAT ||
           feature == FEATURE_CLOCK_DATA;
}

void recording_take_feature(struct recording *recording, uint64_t feature, struct cursor bytes)
{
    char **const texts[] = {
        [FEATURE_HOSTNAME] = &recording->host,        [FEATURE_OSRELEASE] = &recording->kernel,
        [FEATURE_VERSION] = &recording->perf_version, [FEATURE_ARCH] = &recording->architecture,
        [FEATURE_CPUDESC] = &recording->cpu,          [FEATURE_CPUID] = &recording->cpu_id};
    recording->is_folder |= feature == FEATURE_DIR_FORMAT;
    recording->is_statistics |= feature == FEATURE_STAT;
    if (feature < COUNT_OF(texts) && texts[feature]) {
        set_text(texts[feature], read_string(&bytes));
    } else if (feature == FEATURE_BUILD_ID) {
        read_build_ids(recording, bytes);
    } else if (feature == FEATURE_NRCPUS) {
        read_u32(&bytes); /* with those that are offline */
        recording->processors = read_u32(&bytes);
    } else if (feature == FEATURE_CMDLINE) {
        read_command(recording, bytes);
    } else if (feature == FEATURE_EVENT_DESC) {
        read_event_names(recording, bytes);
    } else if (feature == FEATURE_CLOCK_DATA) {
        cursor_take(&bytes, 2 * sizeof(uint32_t)); /* a version and a clock */
        recording->started = cursor_fixed(&bytes, sizeof(uint64_t)) / 1000000000;
    }
}
