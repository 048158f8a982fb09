#include "analyzer/load/kernel_cause.h"

#include "analyzer/symbols/system_calls.h"

/* Callers through which a call's number is followed. Go and glibc 2.41 pass it through three. */
enum { MOST_WRAPPERS = 4 };

/* NULL unless that many frames out there is a call from code that is at hand. */
static const struct site *site_out(const struct resolver *resolver, const uint32_t *sites,
                                   uint32_t count, uint32_t steps)
{
    const struct site *site =
        steps < count ? site_at(resolver->sites, sites[count - 1 - steps]) : NULL;
    return site && site->object && load_object_architecture(site->object) ? site : NULL;
}

static const char *name_by_number(struct resolver *resolver, const uint32_t *sites, uint32_t count,
                                  uint64_t address)
{
    const struct site *site = site_out(resolver, sites, count, 0);
    struct register_value value =
        register_before(site->object, address, load_object_architecture(site->object)->call_number);
    for (uint32_t steps = 1; value.kind == VALUE_FROM_CALLER && steps <= MOST_WRAPPERS; steps++) {
        const struct site *callee = site;
        site = site_out(resolver, sites, count, steps);
        /* After a tail call in between, the registers are another function's doing. */
        if (!site || !mender_proves_call(&resolver->mender, site, callee))
            return NULL;
        value = register_before(site->object, site->address, value.passed_in);
    }
    return value.kind == VALUE_CONSTANT ? system_call_numbered(site->object, value.constant) : NULL;
}

/* Where the number went through memory, the first function that serves only one call names it. */
static const char *name_by_wrapper(const struct resolver *resolver, const uint32_t *sites,
                                   uint32_t count)
{
    const struct load_object *library = site_out(resolver, sites, count, 0)->object;
    for (uint32_t steps = 0; steps <= MOST_WRAPPERS; steps++) {
        const struct site *site = site_out(resolver, sites, count, steps);
        if (!site || site->object != library)
            return NULL;
        const char *name = load_object_function(site->object, site->address)->name;
        if (!name) /* a stripped library's helper */
            continue;
        const char *last_part = strrchr(name, '.');
        if (!strcasestr(last_part ? last_part : name, "syscall"))
            return system_call_wrapped_by(site->object, name);
    }
    return NULL;
}

/* A handler returns to two instructions, which call rt_sigreturn. */
static bool is_signal_return(const struct site *caller)
{
    const struct architecture *architecture = load_object_architecture(caller->object);
    const uint64_t start = caller->address + 1;
    const struct span text = load_object_bytes(caller->object, start);
    struct instruction first;
    if (!architecture->decode(&text, start, &first))
        return false;
    const struct register_use use = architecture->registers(&text, start);
    return use.form == USE_CONSTANT && use.writes == architecture->call_number &&
           architecture->registers(&text, start + first.length).form == USE_SYSTEM_CALL &&
           g_strcmp0(system_call_numbered(caller->object, use.constant), "rt_sigreturn") == 0;
}

/* Sets *is_by_leaf unless the answer may depend on the callers. */
static uint32_t find_cause(struct resolver *resolver, const uint32_t *sites, uint32_t count,
                           bool *is_by_leaf)
{
    const struct site *leaf = site_at(resolver->sites, sites[count - 1]);
    *is_by_leaf = true;
    if (!site_out(resolver, sites, count, 0)) /* a compiler at run time emits no system calls */
        return leaf->object && leaf->object->identity->kind == MAPPING_ANONYMOUS
                   ? sites_named(resolver->sites, FAULTS_NAME)
                   : SITE_TOTAL;
    const uint64_t address = system_call_at(leaf->object, leaf->address);
    if (!address) {
        const struct site *caller = site_out(resolver, sites, count, 1);
        *is_by_leaf = leaf->address != load_object_function(leaf->object, leaf->address)->start;
        return sites_named(resolver->sites, !*is_by_leaf && caller && is_signal_return(caller)
                                                ? SIGNAL_NAME
                                                : FAULTS_NAME);
    }
    const char *name = name_by_number(resolver, sites + count - 1, 1, address);
    *is_by_leaf = name;
    name = name ? name : name_by_number(resolver, sites, count, address);
    name = name ? name : name_by_wrapper(resolver, sites, count);
    g_autofree char *frame = g_strconcat(SYSTEM_CALL_PREFIX, name ? name : "unknown", ">", NULL);
    return sites_named(resolver->sites, frame);
}

uint32_t kernel_cause(struct resolver *resolver, const uint32_t *sites, uint32_t count)
{
    const uint32_t context = sites[count - 1] + 1;
    const struct cached_address *known = address_cache_find(&resolver->causes, 0, context);
    if (known->context)
        return known->site;
    uint64_t callers = 1;
    for (uint32_t steps = 1; steps < count && steps <= MOST_WRAPPERS; steps++)
        callers = mix64(callers + sites[count - 1 - steps]) | 1;
    known = address_cache_find(&resolver->causes, callers, context);
    if (known->context)
        return known->site;
    bool is_by_leaf;
    pthread_mutex_lock(resolver->mutex);
    const uint32_t cause = find_cause(resolver, sites, count, &is_by_leaf);
    pthread_mutex_unlock(resolver->mutex);
    address_cache_add(&resolver->causes,
                      (struct cached_address){is_by_leaf ? 0 : callers, context, cause});
    return cause;
}
