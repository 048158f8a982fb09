#include "collector/plan/events.h"

#include "collector/plan/cpu_events.h"
#include "collector/plan/pmus.h"
#include "common/host/text.h"

void event_clear(struct event_encoding *encoded)
{
    g_clear_pointer(&encoded->name, g_free);
    g_clear_pointer(&encoded->sysfs_name, g_free);
}

static void add_name(const char *name, const char *masks, const char *description, void *names)
{
    (void)masks, (void)description;
    g_ptr_array_add(names, (char *)name);
}

static bool refuse_unknown(const struct machine *machine, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, LOADS_EVENT);
    g_ptr_array_add(names, STORES_EVENT);
    for (size_t i = 0; i < portable_event_count; i++)
        g_ptr_array_add(names, (char *)portable_events[i].name);
    cpu_events_visit(add_name, names);
    g_autofree char *stem = g_strndup(name, strcspn(name, ":."));
    const char *nearest = text_nearest(stem, (const char *const *)names->pdata, names->len);
    if (nearest && g_ascii_strcasecmp(nearest, stem) == 0)
        return fail(error, FAILURE_USAGE,
                    "bad event '%s': %s takes only the modifiers :p, :pp, :ppp and :precise=N",
                    name, nearest);
    if (nearest)
        return fail(error, FAILURE_USAGE,
                    "unknown event '%s'; did you mean %s? 'collect -h' lists the events", name,
                    nearest);
    if (machine->core_type_count && !cpu_events_table())
        return fail(error, FAILURE_USAGE,
                    "unknown event '%s': " LIBPFM_TOO_OLD "; 'collect -h' lists the kernel's names",
                    name, machine->core_types[0].pmu);
    return fail(error, FAILURE_USAGE,
                "unknown event '%s' on this CPU; 'collect -h' lists the events", name);
}

/* Takes one modifier, if it is precise=N or made of perf's letters for user mode and precision. */
static bool take_modifier(const char *word, int *precision)
{
    const char *level =
        g_ascii_strncasecmp(word, "precise=", strlen("precise=")) ? NULL : strchr(word, '=') + 1;
    guint64 number = 0;
    if (level && g_ascii_string_to_unsigned(level, 10, 0, HIGHEST_PRECISION, &number, NULL)) {
        *precision = (int)number;
        return true;
    }
    for (const char *letter = word; *letter; letter++)
        number += g_ascii_tolower(*letter) == 'p';
    if (word[strspn(word, "pPuU")] || number > HIGHEST_PRECISION)
        return false;
    if (number)
        *precision = number == 1 && strchr(word, 'P') ? PRECISION_UTMOST : (int)number;
    return true;
}

/* The name without the modifiers that are ours to take. They follow a colon or the last slash. */
static char *take_modifiers(const char *name, int *precision)
{
    const char *slash = strrchr(name, '/');
    const bool has_terms = slash && slash != strchr(name, '/');
    const size_t length = has_terms ? (size_t)(slash + 1 - name) : 0;
    GString *rest = g_string_new_len(name, (gssize)length);
    g_auto(GStrv) words = g_strsplit(name + length, ":", -1);
    for (char **word = words; *word; word++) {
        const bool is_first = word == words && !has_terms,
                   is_name = is_first || !**word || (word > words && !*word[-1]); /* PMU::NAME */
        if ((is_name && !has_terms) || !take_modifier(*word, precision))
            g_string_append_printf(rest, "%s%s", is_first ? "" : ":", *word);
    }
    return g_string_free(rest, false);
}

static bool encode_by_sysfs_name(const struct machine *machine, const char *name,
                                 struct event_encoding *encoded)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    bool is_known = strcmp(lower, LOADS_EVENT) == 0 || strcmp(lower, STORES_EVENT) == 0;
    encoded->attr.type = PERF_TYPE_RAW;
    for (uint32_t i = 0; i < machine->core_type_count && !is_known; i++)
        is_known = pmu_has_event(machine->pmu_folder, machine->core_types[i].pmu, lower);
    if (!is_known)
        return false;
    encoded->name = g_strdup(lower);
    encoded->cause = cause_in_event_name(lower);
    encoded->sysfs_name = g_steal_pointer(&lower);
    return true;
}

/* The PMU that `asked` stands for, or NULL. On Arm, that of the cores has the model's name. */
static const char *find_pmu(const struct machine *machine, const char *asked, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < machine->core_type_count; i++) {
        const char *pmu = machine->core_types[i].pmu;
        if (strcmp(asked, pmu) == 0 || (strcmp(asked, "cpu") == 0 && !machine_is_hybrid(machine)))
            return pmu;
        g_string_append_printf(names, "%s%s", i ? " or " : "", pmu);
    }
    if (machine->vendor == VENDOR_AMD && g_str_has_prefix(asked, "ibs_") && !strchr(asked, '.'))
        return asked;
    if (names->len)
        fail(error, FAILURE_USAGE, "only the counters of this CPU's cores can be sampled; give %s",
             names->str);
    else
        fail(error, FAILURE_INPUT,
             "this machine has no hardware counters; a virtual machine needs its PMU enabled");
    return NULL;
}

/* Takes the term name=TEXT out of `terms`, and returns the text or NULL. */
static char *take_label(char *terms)
{
    g_auto(GStrv) list = g_strsplit(terms, ",", -1);
    char *label = NULL, *end = terms;
    *end = '\0';
    for (char **term = list; *term; term++) {
        if (!label && g_ascii_strncasecmp(*term, "name=", strlen("name=")) == 0)
            label = g_strdup(*term + strlen("name="));
        else
            end = g_stpcpy(end > terms ? g_stpcpy(end, ",") : end, *term);
    }
    return label;
}

/* The kernel's name for a portable event, such as cpu-cycles for cycles; or else `terms`. */
static char *in_kernels_words(const struct machine *machine, const char *pmu, const char *terms)
{
    const struct portable_event *portable = portable_event_named(terms);
    g_auto(GStrv) aliases = g_strsplit(portable ? portable->aliases : "", " ", -1);
    for (char **alias = aliases; *alias; alias++)
        if (pmu_has_event(machine->pmu_folder, pmu, *alias))
            return g_strdup(*alias);
    return g_strdup(terms);
}

static bool encode_by_terms(const struct machine *machine, const char *name,
                            struct event_encoding *encoded, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    if (g_strv_length(parts) != 3)
        return fail(error, FAILURE_USAGE, "give PMU/TERMS/, such as cpu/event=0xd1,umask=0x20/");
    if (*parts[2])
        return fail(error, FAILURE_USAGE, ONLY_USER_MODE);
    if (g_regex_match_simple("(^|,) *(period|freq) *=", parts[1], G_REGEX_CASELESS | G_REGEX_RAW,
                             0))
        return fail(error, FAILURE_USAGE, PERIOD_AFTER_COMMA);
    g_autofree char *label = take_label(parts[1]);
    g_autofree char *asked = g_ascii_strdown(parts[0], -1), *terms = g_ascii_strdown(parts[1], -1);
    const char *pmu = find_pmu(machine, asked, error);
    g_autofree char *known_terms = pmu ? in_kernels_words(machine, pmu, terms) : NULL;
    if (!pmu || !pmu_encode(machine->pmu_folder, pmu, known_terms, &encoded->attr, error))
        return false;
    if (label && !g_regex_match_simple("^[A-Za-z][\\w.-]*$", label, G_REGEX_RAW, 0))
        return fail(error, FAILURE_USAGE,
                    "a name is a letter, then letters, digits, '.', '_' or '-'");
    encoded->name = label ? g_strdup(label) : g_strdup_printf("%s/%s/", asked, terms);
    encoded->cause = cause_in_event_name(terms);
    return true;
}

/* perf has a name for each operation on each cache, and for its misses. Their order is the
 * kernel's. */
static bool encode_cache_event(const char *name, struct event_encoding *encoded)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const endings[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    for (uint64_t i = 0; i < G_N_ELEMENTS(caches) * G_N_ELEMENTS(endings) * 2; i++) {
        const uint64_t result = i % 2, operation = i / 2 % G_N_ELEMENTS(endings),
                       cache = i / 2 / G_N_ELEMENTS(endings);
        g_autofree char *spelling = g_strjoin("-", caches[cache], endings[operation][result], NULL);
        if (g_ascii_strcasecmp(name, spelling) != 0)
            continue;
        encoded->cause = cause_in_event_name(spelling);
        encoded->name = g_steal_pointer(&spelling);
        encoded->attr = (struct perf_event_attr){.type = PERF_TYPE_HW_CACHE,
                                                 .config = cache | operation << 8 | result << 16};
        return true;
    }
    return false;
}

static bool encode_bare(const struct machine *machine, const char *name,
                        struct event_encoding *encoded, GError **error)
{
    const struct portable_event *portable = portable_event_named(name);
    guint64 code = 0;
    if (portable) {
        encoded->name = g_strdup(portable->name);
        encoded->cause = portable->cause;
        encoded->attr =
            (struct perf_event_attr){.type = portable->type, .config = portable->config};
        return true;
    }
    if (encode_cache_event(name, encoded))
        return true;
    if (g_ascii_tolower(*name) == 'r' &&
        g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &code, NULL)) {
        encoded->name = g_ascii_strdown(name, -1);
        encoded->attr = (struct perf_event_attr){.type = PERF_TYPE_RAW, .config = code};
        return true;
    }
    if (strchr(name, '/')) {
        const bool is_good = encode_by_terms(machine, name, encoded, error);
        g_prefix_error(error, "bad event '%s': ", name);
        return is_good;
    }
    if (g_regex_match_simple(":[upP]*k[ukhpP]*$", name, G_REGEX_RAW, 0))
        return fail(error, FAILURE_USAGE, "bad event '%s': " ONLY_USER_MODE, name);
    if (g_ascii_strncasecmp(name, "mem-", strlen("mem-")) == 0 &&
        encode_by_sysfs_name(machine, name, encoded))
        return true;
    const enum cpu_event_search search = cpu_event_encode(name, encoded, error);
    return search == CPU_EVENT_UNKNOWN ? encode_by_sysfs_name(machine, name, encoded) ||
                                             refuse_unknown(machine, name, error)
                                       : search == CPU_EVENT_FOUND;
}

bool event_encode(const struct machine *machine, const char *name, struct event_encoding *encoded,
                  GError **error)
{
    *encoded = (struct event_encoding){.precision = PRECISION_UNSAID};
    g_autofree char *bare = take_modifiers(name, &encoded->precision);
    return encode_bare(machine, bare, encoded, error);
}
