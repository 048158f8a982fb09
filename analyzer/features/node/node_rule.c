/* Shows a node process's samples as JavaScript. Compiled functions are named without this rule, as
 * any generated code is. It adds the interpreted ones, sets the collector and the compiler apart,
 * and in the user view charges V8's other frames to the function that they work for. */
#include "analyzer/features/node/program.h"
#include "analyzer/features/node/roles.h"
#include "analyzer/load/languages.h"
#include "analyzer/load/source_objects.h"
#include "common/format/v8_format.h"

extern const struct feature node_feature;

/* The feature's state: a struct program, or NULL, for each image. */
static void *open_programs(struct catalog *catalog)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)node_program_free);
    for (guint i = 0; i < catalog->images->len; i++)
        g_ptr_array_add(programs, node_program_read(catalog, catalog->images->pdata[i]));
    return programs;
}

static void close_programs(void *programs)
{
    g_ptr_array_unref(programs);
}

struct node_view {
    struct address_cache roles_of_sites, bytecode_sites;
    /* Of the sample in hand. */
    struct rewriting *rewriting;
    const struct program *program;
    uint8_t roles[MAX_SHOWN_DEPTH];
};

static void *begin(void)
{
    struct node_view *view = g_new(struct node_view, 1);
    address_cache_init(&view->roles_of_sites);
    address_cache_init(&view->bytecode_sites);
    return view;
}

static void end(void *state)
{
    struct node_view *view = state;
    address_cache_clear(&view->roles_of_sites);
    address_cache_clear(&view->bytecode_sites);
    g_free(view);
}

static enum frame_role role_of_site(struct node_view *view, uint32_t site)
{
    const struct load_object *engine = view->program->engine;
    const uint32_t context = engine ? engine->index + 2 : 1;
    const struct cached_address *known = address_cache_find(&view->roles_of_sites, site, context);
    if (known->context)
        return known->site;
    struct resolver *resolver = view->rewriting->resolver;
    pthread_mutex_lock(resolver->mutex);
    const enum frame_role role = node_role_of(site_at(resolver->sites, site), engine);
    pthread_mutex_unlock(resolver->mutex);
    address_cache_add(&view->roles_of_sites, (struct cached_address){site, context, role});
    return role;
}

/* `fresher` is 0, or a guess that counts only if it is in the same function. SITE_TOTAL if no
 * bytecode is known to be there. */
static uint32_t bytecode_site(struct node_view *view, uint64_t address, uint64_t fresher)
{
    const struct image *image = view->rewriting->image;
    const struct jit_location found =
        jit_table_locate(image->generated->jit, address, view->rewriting->sample->time);
    if (!found.code || !found.code->is_bytecode)
        return SITE_TOTAL;
    const uint64_t moved = found.place + (fresher - address);
    const uint64_t place =
        fresher && moved - found.code->place < found.code->size ? moved : found.place;
    const struct cached_address *known =
        address_cache_find(&view->bytecode_sites, place, image->index + 1);
    if (known->context)
        return known->site;
    const uint32_t site = resolver_derived_site(
        view->rewriting->resolver, (struct site){image->generated, place, .role = ROLE_CALLER});
    address_cache_add(&view->bytecode_sites,
                      (struct cached_address){place, image->index + 1, site});
    return site;
}

/* A frame of the interpreter that has no word is still entering a function, or has left it. Beside
 * a jitdump, no frame has one. In a blocked thread, each runs a function, and other frames may have
 * words by chance. */
static void name_interpreted(struct node_view *view)
{
    struct rewriting *rewriting = view->rewriting;
    const struct description said = rewriting->said;
    const uint32_t leaf = rewriting->count - 1;
    for (uint32_t i = 0, word = 0; i <= leaf; i++) {
        while (word < said.word_count && said.words[word] >> V8_FRAME_SHIFT < i)
            word++;
        const bool has_word = word < said.word_count && said.words[word] >> V8_FRAME_SHIFT == i;
        /* A frame that has been deoptimised returns to the start of a builtin, and so seems to be
         * at the end of the one before. */
        const enum frame_role role = view->roles[i];
        const bool is_resumed = i < leaf && (role == ROLE_ENGINE || role == ROLE_HELPER);
        if (has_word ? role != ROLE_INTERPRETER && !is_resumed
                     : role != ROLE_INTERPRETER || (view->program->major && !rewriting->is_blocked))
            continue;
        const bool is_running = i + 1 == leaf && view->roles[leaf] == ROLE_HANDLER;
        const uint32_t site = has_word ? bytecode_site(view, v8_word_address(said.words[word]),
                                                       is_running ? said.state : 0)
                                       : SITE_TOTAL;
        if (!site && i == leaf)
            break;
        if (!site && is_resumed && rewriting->is_blocked)
            continue;
        rewriting->sites[i] =
            site ? site : resolver_named_site(rewriting->resolver, "<Interpreted-function>");
        view->roles[i] = ROLE_PROGRAM;
    }
}

/* The index of the outermost frame of that role inside the last of the program's, or the count. */
static uint32_t find_work(const struct node_view *view, enum frame_role role)
{
    uint32_t found = view->rewriting->count;
    for (uint32_t i = found; i-- && view->roles[i] != ROLE_PROGRAM;)
        found = view->roles[i] == role ? i : found;
    return found;
}

static void hide_engine(struct node_view *view)
{
    struct rewriting *rewriting = view->rewriting;
    enum frame_role last_shown = ROLE_FOREIGN;
    bool is_hidden = false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < rewriting->count; i++) {
        const enum frame_role role = view->roles[i];
        if (role == ROLE_LIBRARY)
            is_hidden = last_shown == ROLE_LIBRARY;
        else if (role == ROLE_HELPER)
            is_hidden |= last_shown == ROLE_LIBRARY;
        else
            is_hidden = role != ROLE_FOREIGN && role != ROLE_PROGRAM && role != ROLE_NODE;
        last_shown = is_hidden ? last_shown : role;
        if (!is_hidden)
            rewriting->sites[count++] = rewriting->sites[i];
    }
    rewriting->count = count;
}

/* In the user view, the frame takes the place of all from `at` on. */
static void insert_marker(struct node_view *view, uint32_t at, const char *name)
{
    struct rewriting *rewriting = view->rewriting;
    const uint32_t inner = rewriting->mode == VIEW_USER || rewriting->count == MAX_SHOWN_DEPTH
                               ? 0
                               : rewriting->count - at;
    memmove(rewriting->sites + at + 1, rewriting->sites + at, inner * sizeof *rewriting->sites);
    rewriting->sites[at] = resolver_named_site(rewriting->resolver, name);
    rewriting->count = at + 1 + inner;
    view->roles[at] = ROLE_PROGRAM;
}

static void rewrite(void *state, struct rewriting *rewriting)
{
    struct node_view *view = state;
    const GPtrArray *programs = catalog_state_of(rewriting->image->process->catalog, &node_feature);
    view->rewriting = rewriting;
    view->program = programs->pdata[rewriting->image->index];
    if (!view->program || !rewriting->count || rewriting->mode == VIEW_MACHINE)
        return;
    for (uint32_t i = 0; i < rewriting->count; i++)
        view->roles[i] = (uint8_t)role_of_site(view, rewriting->sites[i]);
    name_interpreted(view);

    const uint32_t count = rewriting->count, collection = find_work(view, ROLE_COLLECTOR),
                   compilation = find_work(view, ROLE_COMPILER);
    if (view->program->major && find_work(view, ROLE_REPORTER) < count) {
        rewriting->status = WALK_WHOLE;
        rewriting->sites[0] = SITE_OVERHEAD;
        rewriting->count = 1;
        return;
    }
    if (collection < count)
        insert_marker(view, collection, COLLECTION_NAME);
    else if (compilation < count)
        insert_marker(view, compilation, COMPILATION_NAME);
    if (rewriting->mode == VIEW_USER && memchr(view->roles, ROLE_PROGRAM, rewriting->count))
        hide_engine(view);
}

static const struct language_rule rule = {
    .language = LANGUAGE_NODE, .begin = begin, .rewrite = rewrite, .end = end};

const struct feature node_feature = {.open = open_programs, .close = close_programs, .rule = &rule};
