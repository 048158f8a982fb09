#include "analyzer/load/purposes.h"

#include "analyzer/symbols/names.h"
#include "common/host/text.h"

/* From the system call out to a function that takes a lock, such as PostgreSQL's WaitOnLock. */
enum { DEEPEST_LOCK = 8 };

/* Words are divided by anything but a letter, and before a capital that a small letter follows. */
static bool has_word(const char *name, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !g_ascii_isalpha(at[-1]) ||
             (g_ascii_isupper(at[0]) && g_ascii_islower(at[1]))) &&
            !g_ascii_islower(at[length]))
            return true;
    return false;
}

/* A class or a parameter may be called a lock where the function only waits for a condition. */
static bool takes_lock(const char *symbol)
{
    static const char *const words[] = {"lock",      "rdlock", "wrlock",    "timedlock",
                                        "clocklock", "gil",    "contended", "acquire"};
    g_autofree char *whole = demangle(symbol), *name = name_shortened(whole, NAMES_SHORT);
    name[strcspn(name + (*name == '('), "(<") + (*name == '(')] = '\0';
    const char *own = strrchr(name, ':');
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has_word(own ? own : name, words[i]))
            return true;
    return false;
}

static enum wait_purpose purpose_of(const char *symbol)
{
    static const char *const housekeeping[] = {"runtime.mstart", "runtime.mcall",
                                               "runtime.morestack", "os/signal.signal_recv", NULL},
                             /* Python makes its queues and events of these too. */
        *const untelling[] = {"PyThread_",     "_PyMutex_",      "lock_PyThread_",
                              "acquire_timed", "_PyParkingLot_", NULL};
    if (text_has_any_prefix(symbol, housekeeping))
        return PURPOSE_HOUSEKEEPING;
    if (strstr(symbol, "pthread_") && strstr(symbol, "join") && !g_str_has_prefix(symbol, "_Z"))
        return PURPOSE_JOIN;
    if (g_str_has_prefix(symbol, "runtime.goexit"))
        return PURPOSE_TASK;
    return !text_has_any_prefix(symbol, untelling) && takes_lock(symbol) ? PURPOSE_LOCK
                                                                         : PURPOSE_UNKNOWN;
}

static enum wait_purpose purpose_at(struct resolver *resolver, uint32_t number)
{
    const struct cached_address *known = address_cache_find(&resolver->purposes, number, 1);
    if (known->context)
        return known->site;
    pthread_mutex_lock(resolver->mutex);
    const struct site *site = site_at(resolver->sites, number);
    const char *symbol = site->object && site->object->identity->kind == MAPPING_ELF
                             ? load_object_function(site->object, site->address)->name
                             : NULL;
    pthread_mutex_unlock(resolver->mutex);
    const enum wait_purpose purpose = symbol ? purpose_of(symbol) : PURPOSE_UNKNOWN;
    address_cache_add(&resolver->purposes, (struct cached_address){number, 1, purpose});
    return purpose;
}

enum wait_purpose purpose_in(struct resolver *resolver, const uint32_t *sites, uint32_t count)
{
    const enum wait_purpose of_root = count ? purpose_at(resolver, sites[0]) : PURPOSE_UNKNOWN;
    enum wait_purpose purpose = of_root == PURPOSE_LOCK ? PURPOSE_UNKNOWN : of_root;
    for (uint32_t i = count - MIN(count, DEEPEST_LOCK); i < count; i++)
        purpose = MAX(purpose, purpose_at(resolver, sites[i]));
    return purpose;
}
