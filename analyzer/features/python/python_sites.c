#include "analyzer/features/python/python_sites.h"

#include "analyzer/view/view.h"
#include "common/format/python_format.h"

void python_sites_init(struct python_sites *sites)
{
    *sites = (struct python_sites){.code = python_code_new()};
    address_cache_init(&sites->frames);
    address_cache_init(&sites->roles);
    address_cache_init(&sites->modules);
}

void python_sites_clear(struct python_sites *sites)
{
    address_cache_clear(&sites->frames);
    address_cache_clear(&sites->roles);
    address_cache_clear(&sites->modules);
    g_hash_table_unref(sites->code);
}

uint32_t python_marker_site(struct python_sites *sites, const struct rewriting *rewriting,
                            enum python_marker marker)
{
    static const char *const names[PYTHON_MARKERS] = {[MARKER_SYSTEM] = "<Python-System>",
                                                      [MARKER_UNKNOWN] = "<Unknown-Python-frames>",
                                                      [MARKER_COLLECTION] = COLLECTION_NAME,
                                                      [MARKER_GIL_WAIT] = GIL_WAIT_NAME};
    if (!sites->markers[marker])
        sites->markers[marker] = resolver_named_site(rewriting->resolver, names[marker]);
    return sites->markers[marker];
}

/* The detail is the function, and the address is the line. */
static void show_frame(struct view_builder *builder, const struct site *site)
{
    const struct python_function *function = (const struct python_function *)site->detail;
    const struct source_file *file = &function->source->file;
    g_autofree char *name = python_function_name(function);
    view_show(builder,
              view_function_named(builder, function->source->object, name, NULL,
                                  (struct source_place){file, function->first_line}),
              (struct source_place){file, (uint32_t)site->address});
}

uint32_t python_frame_site(struct python_sites *sites, const struct rewriting *rewriting,
                           uint64_t word)
{
    const uint32_t context = rewriting->image->index + 1;
    const struct cached_address *known = address_cache_find(&sites->frames, word, context);
    if (known->context)
        return known->site;
    const struct python_function *function = g_hash_table_lookup(
        python_image_of(rewriting->image)->functions, GUINT_TO_POINTER(python_word_function(word)));
    const uint32_t site =
        function ? resolver_derived_site(rewriting->resolver,
                                         (struct site){.address = python_word_line(word),
                                                       .role = ROLE_CALLER,
                                                       .show = show_frame,
                                                       .detail = (uintptr_t)function})
                 : python_marker_site(sites, rewriting, MARKER_UNKNOWN);
    address_cache_add(&sites->frames, (struct cached_address){word, context, site});
    return site;
}

enum code_role python_site_role(struct python_sites *sites, const struct rewriting *rewriting,
                                uint32_t machine_site)
{
    const uint32_t context = rewriting->image->index + 1;
    const struct cached_address *known = address_cache_find(&sites->roles, machine_site, context);
    if (known->context)
        return known->site;
    pthread_mutex_lock(rewriting->resolver->mutex);
    const enum code_role role = python_code_role(sites->code, python_image_of(rewriting->image),
                                                 site_at(rewriting->resolver->sites, machine_site));
    pthread_mutex_unlock(rewriting->resolver->mutex);
    address_cache_add(&sites->roles, (struct cached_address){machine_site, context, role});
    return role;
}
