#include "analyzer/load/sites.h"

const char *const special_site_names[SPECIAL_SITES] = {
    "<Total>",           "<Unsampled>", "<Profiler-overhead>", "<Stack-unwind-failed>",
    "<Truncated-stack>", "<Unknown>",   "<Uncertain-caller>",  "<Guessed-caller>",
    "<Other-code>",      IDLE_NAME,     "<Waiting-for-CPU>",   "<Blocked-unseen>"};

static guint hash_site(const void *key)
{
    const struct site *site = key;
    return (guint)mix64(site->address ^ (uintptr_t)site->object << 16 ^ (uint64_t)site->role << 60 ^
                        mix64(site->detail));
}

static gboolean equal_sites(const void *a, const void *b)
{
    const struct site *x = a, *y = b;
    return x->object == y->object && x->address == y->address && x->role == y->role &&
           x->show == y->show && x->detail == y->detail;
}

static struct site *add_site(struct sites *sites, struct site site)
{
    site.number = sites->all->len;
    g_ptr_array_add(sites->all, g_memdup2(&site, sizeof site));
    return sites->all->pdata[site.number];
}

void sites_init(struct sites *sites)
{
    *sites = (struct sites){g_ptr_array_new_with_free_func(g_free),
                            g_hash_table_new(hash_site, equal_sites)};
    for (int i = 0; i < SPECIAL_SITES; i++)
        add_site(sites, (struct site){.role = ROLE_CALLER});
}

void sites_clear(struct sites *sites)
{
    g_hash_table_unref(sites->known);
    g_ptr_array_unref(sites->all);
}

uint32_t sites_derive(struct sites *sites, struct site site)
{
    struct site *known = g_hash_table_lookup(sites->known, &site);
    if (!known)
        g_hash_table_add(sites->known, known = add_site(sites, site));
    return known->number;
}

uint32_t sites_intern(struct sites *sites, struct load_object *object, uint64_t address,
                      uint32_t role)
{
    return object ? sites_derive(sites,
                                 (struct site){.object = object, .address = address, .role = role})
                  : SITE_UNKNOWN;
}

uint32_t sites_named(struct sites *sites, const char *name)
{
    return sites_derive(
        sites, (struct site){.role = ROLE_CALLER, .detail = (uintptr_t)g_intern_string(name)});
}

uint64_t site_instruction(const struct site *site)
{
    const struct function_code *code = site->object && site->role == ROLE_CALLER
                                           ? function_code_at(site->object, site->address)
                                           : NULL;
    const struct instruction *instruction = function_code_instruction(code, site->address);
    return instruction ? instruction->address : site->address;
}

uint64_t site_debug_address(const struct site *site)
{
    const struct instruction *instruction =
        site->role == OUTCOME_VALIDATED
            ? function_code_instruction(function_code_at(site->object, site->address),
                                        site->address)
            : NULL;
    return instruction ? instruction->address + instruction->length - 1 : site->address;
}
