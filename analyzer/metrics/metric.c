#include "analyzer/metrics/metric.h"

const char *const flavour_names[FLAVOURS] = {"exclusive", "inclusive", "attributed"};

static const char initials[] = "eia"; /* of the flavours */
static const char *const fields[] = {"name", "size", "address"};

static void clear_metric(void *element)
{
    g_free(((struct metric *)element)->name);
}

static void add_metric(GArray *metrics, const char *name, struct metric metric)
{
    metric.name = g_strdup(name);
    g_array_append_val(metrics, metric);
}

static void add_ratios(GArray *metrics, const struct catalog *catalog)
{
    const uint32_t instructions = catalog->column_of[MEANS_INSTRUCTIONS],
                   cycles = catalog->column_of[MEANS_CYCLES];
    if (instructions && cycles)
        add_metric(
            metrics, "ipc",
            (struct metric){NULL, METRIC_RATIO, 1U << instructions, cycles, 1, .is_shown = true});
    for (uint32_t i = 1; i < catalog->width && instructions; i++) {
        g_autofree char *name = g_strconcat(catalog->columns[i].name, "-pki", NULL);
        if (catalog->columns[i].meaning == MEANS_MISSES)
            add_metric(
                metrics, name,
                (struct metric){NULL, METRIC_RATIO, 1U << i, instructions, 1000, .is_shown = true});
    }
}

struct metric *metric_named(const GArray *metrics, const char *name)
{
    for (guint i = 0; i < metrics->len; i++)
        if (strcmp(g_array_index(metrics, struct metric, i).name, name) == 0)
            return &g_array_index(metrics, struct metric, i);
    return NULL;
}

const char *metrics_estimate_notice(const GArray *metrics)
{
    for (guint i = 0; i < metrics->len; i++)
        if (g_array_index(metrics, struct metric, i).estimate)
            return g_array_index(metrics, struct metric, i).estimate;
    return NULL;
}

static void apply_traits(GArray *metrics, const struct catalog *catalog)
{
    unsigned room = 3; /* beside CPU time */
    FOR_FEATURES_WITH(metrics, feature) {
        for (const struct metric_traits *traits = feature->metrics; traits->name; traits++) {
            struct metric *metric = metric_named(metrics, traits->name);
            if (!metric)
                continue;
            metric->feature = feature;
            metric->is_shown = traits->may_be_shown && room;
            room -= metric->is_shown;
            metric->is_of_calls = true;
            metric->is_in_bytes = traits->is_in_bytes;
            metric->ignores_speed = traits->ignores_speed;
            if (feature->describe_metric)
                feature->describe_metric(catalog, metric);
        }
    }
}

GArray *metrics_of(const struct catalog *catalog)
{
    GArray *metrics = g_array_new(false, false, sizeof(struct metric));
    g_array_set_clear_func(metrics, clear_metric);
    const uint32_t user = catalog->column_of[MEANS_USER_TIME],
                   system = catalog->column_of[MEANS_SYSTEM_TIME];
    const uint32_t cpu = user && system ? 1U << user | 1U << system : 0;
    if (cpu)
        add_metric(metrics, "cpu",
                   (struct metric){.kind = METRIC_TIME, .columns = cpu, .is_shown = true});
    for (uint32_t i = 1; i < catalog->width; i++)
        add_metric(metrics, catalog->columns[i].name,
                   (struct metric){.kind = catalog->columns[i].is_time ? METRIC_TIME : METRIC_COUNT,
                                   .columns = 1U << i,
                                   .is_shown = !(cpu >> i & 1),
                                   .meaning = catalog->columns[i].meaning,
                                   .is_in_bytes = catalog->columns[i].meaning == MEANS_BYTES});
    apply_traits(metrics, catalog);
    add_ratios(metrics, catalog);
    add_metric(metrics, "samples",
               (struct metric){.kind = METRIC_COUNT, .columns = 1U << COLUMN_SAMPLES});
    return metrics;
}

uint64_t metric_amount(const struct metric *metric, const uint64_t *values)
{
    uint64_t amount = 0;
    for (uint32_t columns = metric->columns; columns; columns &= columns - 1)
        amount += values[__builtin_ctz(columns)];
    return amount;
}

double metric_value(const struct metric *metric, const uint64_t *values)
{
    const double amount = (double)metric_amount(metric, values);
    if (metric->kind == METRIC_RATIO)
        return values[metric->divisor] ? amount * metric->factor / (double)values[metric->divisor]
                                       : 0;
    return metric->kind == METRIC_TIME ? amount / 1e9 : amount;
}

static void add_choices(GArray *choices, struct metric_choice choice, unsigned flavours)
{
    for (choice.flavour = 0; choice.flavour < FLAVOURS; choice.flavour++)
        if (flavours >> choice.flavour & 1)
            g_array_append_val(choices, choice);
}

GArray *metric_list_default(const GArray *metrics)
{
    GArray *choices = g_array_new(false, false, sizeof(struct metric_choice));
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        if (metric->is_shown)
            add_choices(choices,
                        (struct metric_choice){
                            .metric = metric, .shows_value = true, .shows_percent = true},
                        (metric->is_of_calls ? 0 : 1U << EXCLUSIVE) |
                            (metric->kind == METRIC_RATIO ? 0 : 1U << INCLUSIVE));
    }
    return choices;
}

/* The length of `name` if the item at `text` is that name. Case matters only in a symbol. */
static size_t match_length(const char *text, const char *name)
{
    const size_t length = strlen(name),
                 free = g_str_has_prefix(name, WATCH_PREFIX) ? strlen(WATCH_PREFIX) : length;
    return g_ascii_strncasecmp(text, name, free) == 0 &&
                   strncmp(text + free, name + free, length - free) == 0 &&
                   (text[length] == '\0' || text[length] == ':')
               ? length
               : 0;
}

/* Names may hold colons, so the longest wins. */
static size_t match_name(const GArray *metrics, const char *text, struct metric_choice *choice)
{
    size_t longest = 0;
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        const size_t length =
            MAX(match_length(text, metric->name),
                strcmp(metric->name, "cpu") == 0 ? match_length(text, "totalcpu") : 0);
        if (length > longest) {
            longest = length;
            choice->metric = metric;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fields) && !longest; i++) {
        longest = match_length(text, fields[i]);
        choice->field = longest ? fields[i] : NULL;
    }
    return longest;
}

static void complain(const GArray *metrics, const char *item, GError **error)
{
    g_autoptr(GString) present = g_string_new(NULL);
    for (guint i = 0; i < metrics->len; i++)
        g_string_append_printf(present, i ? ", %s" : "%s",
                               g_array_index(metrics, struct metric, i).name);
    fail(error, FAILURE_USAGE, "there is no metric '%.*s' here; this experiment has %s",
         (int)strcspn(item, ":"), item, present->str);
}

/* Returns the item's length, or 0. */
static size_t parse_item(const GArray *metrics, const char *item, GArray *choices)
{
    struct metric_choice choice = {.shows_value = true, .shows_percent = true};
    unsigned flavours = 1U << EXCLUSIVE | 1U << INCLUSIVE;
    size_t length = match_name(metrics, item, &choice);
    if (!length) {
        const size_t letters = strspn(item, "eiaEIA"), marks = strspn(item + letters, ".+%!");
        length = marks ? match_name(metrics, item + letters + marks, &choice) : 0;
        if (!length)
            return 0;
        length += letters + marks;
        flavours = letters ? 0 : flavours;
        for (size_t i = 0; i < letters; i++)
            flavours |= 1U << (strchr(initials, g_ascii_tolower(item[i])) - initials);
        const bool is_hidden = memchr(item + letters, '!', marks);
        choice.shows_percent = !is_hidden && memchr(item + letters, '%', marks);
        choice.shows_value = !is_hidden && strspn(item + letters, "%") < marks;
    }
    add_choices(choices, choice, choice.metric ? flavours : 1U << EXCLUSIVE);
    return length;
}

GArray *metric_list_parse(const GArray *metrics, const char *list, GError **error)
{
    if (g_ascii_strcasecmp(list, "default") == 0)
        return metric_list_default(metrics);
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct metric_choice));
    const char *item = list;
    do {
        const size_t length = parse_item(metrics, item, choices);
        if (!length) {
            complain(metrics, item, error);
            return NULL;
        }
        item += length + (item[length] == ':');
    } while (*item);
    return g_steal_pointer(&choices);
}
