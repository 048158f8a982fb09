#include "analyzer/features/java/java_sites.h"

#include "analyzer/features/java/java_names.h"
#include "analyzer/load/source_objects.h"
#include "analyzer/view/view.h"
#include "common/host/text.h"

#define FAILURE(reason) "<no Java callstack recorded: " reason ">"

static const char *const marker_names[JAVA_STATES] = {
    [JAVA_NO_FRAMES] = "<JVM-System>",
    [JAVA_COLLECTING] = FAILURE("garbage collection"),
    [JAVA_DEOPTIMISING] = FAILURE("deoptimisation"),
    [JAVA_UNKNOWN_FRAME] = FAILURE("unknown frame"),
    [JAVA_UNWALKABLE_IN_JAVA] = FAILURE("not walkable in Java"),
    [JAVA_UNWALKABLE_OUTSIDE] = FAILURE("not walkable outside Java"),
    [JAVA_THREAD_ENDING] = FAILURE("thread ending"),
    [JAVA_REFUSED] = FAILURE("refused by the JVM")};

void java_sites_init(struct java_sites *sites)
{
    *sites = (struct java_sites){0};
    address_cache_init(&sites->methods);
    address_cache_init(&sites->code);
    address_cache_init(&sites->owners);
    address_cache_init(&sites->operations);
}

void java_sites_clear(struct java_sites *sites)
{
    address_cache_clear(&sites->methods);
    address_cache_clear(&sites->code);
    address_cache_clear(&sites->owners);
    address_cache_clear(&sites->operations);
}

static struct site site_numbered(const struct rewriting *rewriting, uint32_t number)
{
    pthread_mutex_lock(rewriting->resolver->mutex);
    const struct site site = *site_at(rewriting->resolver->sites, number);
    pthread_mutex_unlock(rewriting->resolver->mutex);
    return site;
}

uint32_t java_marker_site(struct java_sites *sites, const struct rewriting *rewriting,
                          enum java_state state)
{
    if (!sites->markers[state])
        sites->markers[state] = resolver_named_site(rewriting->resolver, marker_names[state]);
    return sites->markers[state];
}

/* The detail is the function, and the address is the line. */
static void show_method(struct view_builder *builder, const struct site *site)
{
    const struct java_function *function = (const struct java_function *)site->detail;
    view_show(builder,
              view_function_named(builder, function->object, function->name, function->parameters,
                                  (struct source_place){0}),
              (struct source_place){function->file, (uint32_t)site->address});
}

static uint32_t new_method_site(const struct rewriting *rewriting, struct java_word word)
{
    const struct java_method *method = java_method_numbered(rewriting->image, word.number);
    if (!method)
        return resolver_named_site(rewriting->resolver, word.kind == JAVA_WORD_TYPE
                                                            ? "<Unknown-Java-type>"
                                                            : "<Unknown-Java-method>");
    if (method->function->is_glue && rewriting->mode == VIEW_USER)
        return SITE_TOTAL;
    const uint32_t line = method->function->file ? java_method_line(method, word.position) : 0;
    return resolver_derived_site(rewriting->resolver,
                                 (struct site){.address = line,
                                               .role = ROLE_CALLER,
                                               .show = show_method,
                                               .detail = (uintptr_t)method->function});
}

uint32_t java_method_site(struct java_sites *sites, const struct rewriting *rewriting,
                          uint64_t word)
{
    const uint32_t context = rewriting->image->index + 1;
    const struct cached_address *known = address_cache_find(&sites->methods, word, context);
    if (known->context)
        return known->site;
    const uint32_t site = new_method_site(rewriting, java_word_unpack(word));
    address_cache_add(&sites->methods, (struct cached_address){word, context, site});
    return site;
}

static void show_code(struct view_builder *builder, const struct site *site, const char *how)
{
    const struct java_function *function = (const struct java_function *)site->detail;
    g_autofree char *name =
        g_strdup_printf("%s [%s]", function ? function->name : "<Unknown-Java-method>", how);
    const struct source_place nowhere = {0};
    view_show(builder,
              view_function_named(builder, function ? function->object : site->object, name, NULL,
                                  nowhere),
              nowhere);
}

static void show_stub(struct view_builder *builder, const struct site *site)
{
    show_code(builder, site, "stub");
}

static void show_interpreted(struct view_builder *builder, const struct site *site)
{
    show_code(builder, site, "interpreted");
}

static void show_compiled(struct view_builder *builder, const struct site *site)
{
    show_code(builder, site, "compiled");
}

uint32_t java_code_site(struct java_sites *sites, const struct rewriting *rewriting, uint64_t word,
                        uint32_t machine_site)
{
    /* Generated code is a load object of one image, so its site tells the image too. */
    const uint32_t context = machine_site + 1;
    const struct cached_address *known = address_cache_find(&sites->code, word, context);
    if (known->context)
        return known->site;
    const struct java_word parts = java_word_unpack(word);
    const struct java_method *method = java_method_numbered(rewriting->image, parts.number);
    struct site site = site_numbered(rewriting, machine_site);
    const bool is_generated = site.object && site.object->identity->kind == MAPPING_ANONYMOUS;
    site.detail = method ? (uintptr_t)method->function : 0;
    site.show = parts.kind == JAVA_WORD_STUB       ? show_stub
                : parts.kind == JAVA_WORD_COMPILED ? show_compiled
                                                   : show_interpreted;
    const uint32_t number = is_generated && (method || parts.kind != JAVA_WORD_STUB)
                                ? resolver_derived_site(rewriting->resolver, site)
                                : machine_site;
    address_cache_add(&sites->code, (struct cached_address){word, context, number});
    return number;
}

static enum owner owner_named(const char *name)
{
    static const char *const plumbing[] = {"libc.so", "libc-2.", "libpthread", "libjsig.so", NULL};
    static const char *const jvm[] = {"libjvm.so", "libjli.so", NULL};
    return text_has_any_prefix(name, plumbing) ? OWNER_PLUMBING
           : text_has_any_prefix(name, jvm)    ? OWNER_JVM
                                               : OWNER_PROGRAM;
}

enum owner java_site_owner(struct java_sites *sites, const struct rewriting *rewriting,
                           uint32_t machine_site)
{
    const struct cached_address *known = address_cache_find(&sites->owners, machine_site, 1);
    if (known->context)
        return known->site;
    const struct load_object *object = site_numbered(rewriting, machine_site).object;
    const enum owner owner = !object ? OWNER_PROGRAM
                             : object->identity->kind == MAPPING_ANONYMOUS
                                 ? OWNER_GENERATED
                                 : owner_named(object->name);
    address_cache_add(&sites->owners, (struct cached_address){machine_site, 1, owner});
    return owner;
}

uint32_t java_duty_site(struct java_sites *sites, const struct rewriting *rewriting,
                        enum jvm_duty duty)
{
    static const char *const names[JVM_DUTIES] = {
        [DUTY_COLLECTION] = COLLECTION_NAME, [DUTY_COMPILATION] = COMPILATION_NAME};
    if (names[duty] && !sites->duties[duty])
        sites->duties[duty] = resolver_named_site(rewriting->resolver, names[duty]);
    return sites->duties[duty];
}

enum jvm_operation java_site_operation(struct java_sites *sites, const struct rewriting *rewriting,
                                       uint32_t machine_site)
{
    const struct cached_address *known = address_cache_find(&sites->operations, machine_site, 1);
    if (known->context)
        return known->site;
    enum jvm_operation operation = OPERATION_OTHER;
    if (java_site_owner(sites, rewriting, machine_site) == OWNER_JVM) {
        pthread_mutex_lock(rewriting->resolver->mutex);
        const struct site *site = site_at(rewriting->resolver->sites, machine_site);
        const char *symbol = load_object_function(site->object, site->address)->name;
        operation = symbol ? jvm_operation_of(symbol) : OPERATION_OTHER;
        pthread_mutex_unlock(rewriting->resolver->mutex);
    }
    address_cache_add(&sites->operations, (struct cached_address){machine_site, 1, operation});
    return operation;
}
