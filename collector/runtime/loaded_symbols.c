#include "collector/runtime/loaded_symbols.h"

#include "common/base/chars.h"

#include <sys/auxv.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

/* Hidden, so that its address needs no relocation. */
extern const ElfW(Dyn) own_dynamic_section[] __asm__("_DYNAMIC")
    __attribute__((visibility("hidden")));

static const struct r_debug *given_list;

struct tables {
    ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
    const uint16_t *version_of;
    const ElfW(Verdef) * versions;
};

struct query {
    const char *name, *version;
    bool needs_version;
    uint32_t gnu_hash, sysv_hash;
};

/* The loader relocates some of a dynamic section's addresses, if it can write there. The vDSO of an
 * old kernel is linked at a negative address. */
static struct tables tables_of(const struct link_map *library)
{
    struct tables tables = {0};
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const uintptr_t value = entry->d_un.d_ptr, bias = library->l_addr;
        void *const table = (void *)((intptr_t)value < (intptr_t)bias ? bias + value : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            tables.sysv_hash = table;
        else if (entry->d_tag == DT_VERSYM)
            tables.version_of = table;
        else if (entry->d_tag == DT_VERDEF)
            tables.versions = table;
    }
    return tables;
}

static const char *version_name(const struct tables *tables, uint32_t number)
{
    const ElfW(Verdef) *version = tables->versions;
    while (version && version->vd_ndx != number)
        version =
            version->vd_next ? (const void *)((const char *)version + version->vd_next) : NULL;
    if (!version)
        return "";
    const ElfW(Verdaux) *first = (const void *)((const char *)version + version->vd_aux);
    return tables->names + first->vda_name;
}

static bool matches(const struct tables *tables, uint32_t index, const struct query *query)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value ||
        !chars_equal(tables->names + symbol->st_name, query->name))
        return false;
    const uint32_t version = tables->version_of ? tables->version_of[index] : VER_NDX_GLOBAL;
    if (version <= VER_NDX_GLOBAL)
        return !query->needs_version;
    return query->version
               ? chars_equal(version_name(tables, version % VERSION_IS_HIDDEN), query->version)
               : !(version & VERSION_IS_HIDDEN);
}

/* These two return the symbol's index, or 0. */

static uint32_t find_by_gnu_hash(const struct tables *tables, const struct query *query)
{
    const uint32_t *header = tables->gnu_hash, bucket_count = header[0], first_hashed = header[1];
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2], *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[query->gnu_hash % bucket_count] : 0; index;
         index++) {
        const uint32_t hash = chains[index - first_hashed];
        if ((hash | 1) == (query->gnu_hash | 1) && matches(tables, index, query))
            return index;
        if (hash & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_sysv_hash(const struct tables *tables, const struct query *query)
{
    const uint32_t bucket_count = tables->sysv_hash[0];
    const uint32_t *buckets = tables->sysv_hash + 2, *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[query->sysv_hash % bucket_count] : 0;
    while (index && !matches(tables, index, query))
        index = chains[index];
    return index;
}

static struct loaded_symbol find_in(const struct link_map *library, const struct query *query)
{
    const struct tables tables = tables_of(library);
    const uint32_t index = !tables.symbols || !tables.names ? 0
                           : tables.gnu_hash                ? find_by_gnu_hash(&tables, query)
                           : tables.sysv_hash               ? find_by_sysv_hash(&tables, query)
                                                            : 0;
    if (!index)
        return (struct loaded_symbol){0};
    ElfW(Sym) *entry = &tables.symbols[index];
    return (struct loaded_symbol){(void *)(library->l_addr + entry->st_value), entry, library};
}

static struct query query_for(const char *name, const char *version, bool needs_version)
{
    struct query query = {name, version, needs_version, .gnu_hash = 5381};
    for (const uint8_t *letter = (const uint8_t *)name; *letter; letter++) {
        query.gnu_hash = query.gnu_hash * 33 + *letter;
        const uint32_t shifted = (query.sysv_hash << 4) + *letter;
        query.sysv_hash = (shifted ^ (shifted >> 24 & 0xf0)) & 0x0fffffff;
    }
    return query;
}

static struct loaded_symbol search(enum symbol_scope scope, const char *name, const char *version)
{
    const struct query query = query_for(name, version, scope == SCOPE_VERSIONED);
    const struct link_map *library = (given_list ? given_list : &_r_debug)->r_map;
    while (scope != SCOPE_ALL && library && library->l_ld != own_dynamic_section)
        library = library->l_next;
    if (scope == SCOPE_OURS && library)
        return find_in(library, &query);
    struct loaded_symbol found = {0};
    for (library = scope != SCOPE_ALL && library ? library->l_next : library;
         library && !found.address; library = library->l_next)
        found = find_in(library, &query);
    return found;
}

/* Runs an IFUNC's resolver. getauxval is looked up, since we may have no imports yet. */
static struct loaded_symbol resolved(struct loaded_symbol symbol)
{
    if (symbol.entry && ELF64_ST_TYPE(symbol.entry->st_info) == STT_GNU_IFUNC) {
        __typeof__(getauxval) *const ask = search(SCOPE_VERSIONED, "getauxval", NULL).address;
        symbol.address = ((void *(*)(uint64_t))symbol.address)(ask ? ask(AT_HWCAP) : 0);
    }
    return symbol;
}

struct loaded_symbol loaded_symbol(enum symbol_scope scope, const char *name, const char *version)
{
    return resolved(search(scope, name, version));
}

struct loaded_symbol loaded_symbol_in(const struct link_map *library, const char *name)
{
    const struct query query = query_for(name, NULL, false);
    return resolved(find_in(library, &query));
}

void loaded_symbols_use(const struct r_debug *list)
{
    given_list = list;
}
