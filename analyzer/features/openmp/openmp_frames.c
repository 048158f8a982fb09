#include "analyzer/features/openmp/openmp_frames.h"

#include "analyzer/features/openmp/openmp_source.h"
#include "analyzer/symbols/names.h"
#include "analyzer/view/view.h"

#define EXPERT_MARK " -- OMP "

enum {
    NUMBER_BITS = 31,
    LINES_BEFORE_CODE = 8, /* between a directive and its body's first instruction */
};

/* What a derived site's detail holds. */
struct parts {
    uint32_t outer, inner;
    enum construct construct;
};

static uint64_t pack(struct parts parts)
{
    return ((uint64_t)parts.construct << NUMBER_BITS | parts.outer) << NUMBER_BITS | parts.inner;
}

static struct parts unpack(const struct site *site)
{
    const uint32_t mask = (UINT32_C(1) << NUMBER_BITS) - 1;
    return (struct parts){(uint32_t)(site->detail >> NUMBER_BITS) & mask,
                          (uint32_t)site->detail & mask, site->detail >> 2 * NUMBER_BITS};
}

static uint32_t frame_count(const struct view_builder *builder, uint32_t site)
{
    return view_so_far(builder)->of_site[site].count;
}

/* A copy, since showing a frame may move the others. */
static struct frame frame_of(const struct view_builder *builder, uint32_t site, uint32_t index)
{
    const struct view *view = view_so_far(builder);
    return *view_frame(view, view->of_site[site].first + index);
}

static void show_frames(struct view_builder *builder, uint32_t site, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        const struct frame frame = frame_of(builder, site, i);
        view_show(builder, frame.function, frame.place);
    }
}

static void show_state(struct view_builder *builder, const struct site *site)
{
    static const char *const names[OMP_STATES] = {[OMP_IDLE] = "<OMP-idle>",
                                                  [OMP_OVERHEAD] = "<OMP-overhead>",
                                                  [OMP_REDUCTION] = "<OMP-reduction>",
                                                  [OMP_IMPLICIT_BARRIER] = "<OMP-implicit_barrier>",
                                                  [OMP_EXPLICIT_BARRIER] = "<OMP-explicit_barrier>",
                                                  [OMP_LOCK_WAIT] = "<OMP-lock_wait>",
                                                  [OMP_CRITICAL_WAIT] =
                                                      "<OMP-critical_section_wait>",
                                                  [OMP_ORDERED_WAIT] = "<OMP-ordered_section_wait>",
                                                  [OMP_ATOMIC_WAIT] = "<OMP-atomic_wait>"};
    const struct source_place nowhere = {0};
    view_show(builder, view_function_named(builder, NULL, names[site->detail], NULL, nowhere),
              nowhere);
}

/* clang declares a body at its directive. gcc starts its code there, or just after. */
static struct source_place construct_place(const struct site *body)
{
    struct load_object *object = body->object;
    struct debug_info *info = load_object_debug_info(object);
    if (!info)
        return (struct source_place){0};
    const struct symbol *symbol = load_object_function(object, body->address);
    if (symbol->name && g_str_has_suffix(symbol->name, ".cold")) {
        g_autofree char *name = g_strndup(symbol->name, strlen(symbol->name) - strlen(".cold"));
        const struct symbol *hot = symbol_table_named(object->symbols, name, symbol->unit.number);
        symbol = hot ? hot : symbol;
    }
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    debug_info_frames(info, symbol->start, frames);
    const struct source_frame *start = &g_array_index(frames, struct source_frame, 0);
    if (start->function.declared.line)
        return start->function.declared;
    const struct source_place place = start->place;
    const struct directive directive =
        directive_above(object, place, place.line - MIN(place.line, LINES_BEFORE_CODE));
    return directive.kind == DIRECTIVE_OUTLINED ? (struct source_place){place.file, directive.line}
                                                : place;
}

static bool is_written(const struct function *function)
{
    return function->object && !is_outlined_name(function->name) &&
           !strstr(function->name, EXPERT_MARK);
}

/* Whether a function that was only seen inlined may be the one with that symbol's name. Debug
 * information gives a static C++ function its bare name, and a Fortran program its own. */
static bool may_be_named(const struct function *function, const char *name)
{
    return !function->symbol && (strstr(name, function->name) || strcmp(name, "MAIN__") == 0);
}

/* The last function that is declared before the construct in its file, or NULL. `name` may be. */
static const struct function *holder_by_line(const struct view_builder *builder,
                                             const struct load_object *object, const char *name,
                                             struct source_place construct)
{
    const GPtrArray *functions = view_so_far(builder)->functions;
    const struct function *found = NULL;
    for (guint i = 0; i < functions->len && construct.file; i++) {
        const struct function *function = functions->pdata[i];
        if (function->object == object && function->declared.file == construct.file &&
            function->declared.line <= construct.line &&
            (!found || function->declared.line > found->declared.line) && is_written(function) &&
            (!name || may_be_named(function, name)))
            found = function;
    }
    return found;
}

/* Static functions may share a name, so one in the construct's file comes first. */
static const struct function *holder_named(struct view_builder *builder, struct load_object *object,
                                           const char *symbol, struct source_place construct)
{
    g_autofree char *plain = without_clone_suffix(symbol);
    g_autofree char *name = demangle(plain);
    const GPtrArray *functions = view_so_far(builder)->functions;
    const struct function *found = NULL;
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        if (function->object == object && strcmp(function->name, name) == 0 &&
            (!found ||
             (function->declared.file == construct.file && found->declared.file != construct.file)))
            found = function;
    }
    found = found ? found : holder_by_line(builder, object, name, construct);
    return found ? found : view_function_named(builder, object, name, NULL, construct);
}

/* NULL if nothing tells. */
static const struct function *find_holder(struct view_builder *builder, const struct site *site,
                                          struct source_place construct)
{
    g_autofree char *symbol =
        outlined_from(load_object_function(site->object, site->address)->name);
    if (symbol)
        return holder_named(builder, site->object, symbol, construct);
    const uint32_t creator = unpack(site).outer, count = frame_count(builder, creator);
    const struct function *function = count ? frame_of(builder, creator, count - 1).function : NULL;
    if (function && function->object == site->object && !is_outlined_name(function->name))
        return function;
    return holder_by_line(builder, site->object, NULL, construct);
}

/* Of the part of a function's name that does not describe a construct. */
static size_t holder_name_length(const char *name)
{
    const char *mark = strstr(name, EXPERT_MARK);
    return mark ? (size_t)(mark - name) : strlen(name);
}

static const struct function *expert_function(struct view_builder *builder, const struct site *site,
                                              const char *holder, struct source_place construct)
{
    static const char *const kinds[] = {[CONSTRUCT_OTHER] = "construct",
                                        [CONSTRUCT_REGION] = "parallel region",
                                        [CONSTRUCT_TASK] = "task"};
    g_autoptr(GString) name = g_string_new_len(holder, (gssize)holder_name_length(holder));
    g_string_append_printf(name, EXPERT_MARK "%s", kinds[unpack(site).construct]);
    if (construct.line)
        g_string_append_printf(name, " from line %u", construct.line);
    else
        g_string_append_printf(name, " at 0x%" G_GINT64_MODIFIER "x",
                               load_object_function(site->object, site->address)->start);
    return view_function_named(builder, site->object, name->str, NULL, construct);
}

static void show_construct(struct view_builder *builder, const struct site *site)
{
    const struct source_place place = construct_place(site);
    const struct function *holder = find_holder(builder, site, place);
    if (!holder) {
        g_autofree char *name = load_object_function_name(
            site->object, load_object_function(site->object, site->address));
        holder = view_function_named(builder, site->object, name, NULL, place);
    }
    if (view_so_far(builder)->mode == VIEW_EXPERT)
        holder = expert_function(builder, site, holder->name, place);
    view_show(builder, holder, place);
}

static void show_held(struct view_builder *builder, const struct site *site)
{
    const uint32_t body = unpack(site).inner, count = frame_count(builder, body);
    if (!count)
        return;
    uint32_t last = 0; /* clang inlines one outlined function in another */
    while (last + 1 < count && is_outlined_name(frame_of(builder, body, last + 1).function->name))
        last++;
    view_show(builder, frame_of(builder, unpack(site).outer, 0).function,
              frame_of(builder, body, last).place);
    show_frames(builder, body, last + 1, count);
}

/* The caller's frames that come before the holder's. */
static uint32_t frames_before(const struct view_builder *builder, uint32_t caller,
                              const struct function *holder)
{
    const uint32_t count = frame_count(builder, caller);
    for (uint32_t i = count; i--;)
        if (frame_of(builder, caller, i).function == holder)
            return i;
    return count;
}

static void show_merged(struct view_builder *builder, const struct site *site)
{
    const struct parts parts = unpack(site);
    const uint32_t count = frame_count(builder, parts.inner);
    const struct function *holder = count ? frame_of(builder, parts.inner, 0).function : NULL;
    show_frames(builder, parts.outer, 0, frames_before(builder, parts.outer, holder));
    show_frames(builder, parts.inner, 0, count);
}

static void show_origin(struct view_builder *builder, const struct site *site)
{
    const struct parts parts = unpack(site);
    const struct frame construct = frame_of(builder, parts.inner, 0);
    const struct function *holder = construct.function;
    uint32_t before = frames_before(builder, parts.outer, holder);
    if (view_so_far(builder)->mode == VIEW_EXPERT) {
        /* The holder may go by a clone's name, or by that of the construct around this one. */
        const uint32_t count = frame_count(builder, parts.outer);
        const size_t length = holder_name_length(holder->name);
        for (before = count; before--;) {
            const char *name = frame_of(builder, parts.outer, before).function->name;
            if (strncmp(name, holder->name, length) == 0 && strchr(" .", name[length]))
                break;
        }
        if (before > count) {
            show_frames(builder, parts.outer, 0, count);
            return;
        }
        holder = frame_of(builder, parts.outer, before).function;
    }
    show_frames(builder, parts.outer, 0, before);
    view_show(builder, holder, construct.place);
}

/* The call may seem to be in a function that was inlined before it, or have only that one's line.
 */
static void show_at_directive(struct view_builder *builder, const struct site *site)
{
    const uint32_t call = unpack(site).inner, count = frame_count(builder, call);
    const enum directive_kind wanted =
        unpack(site).outer == OMP_ORDERED_WAIT ? DIRECTIVE_ORDERED : DIRECTIVE_WORKSHARING;
    for (uint32_t i = count; i-- && site->object;) {
        const struct frame frame = frame_of(builder, call, i);
        const struct source_place declared = frame.function->declared;
        struct source_place place = frame.place;
        const bool is_astray =
            declared.file && (declared.file != place.file || place.line < declared.line);
        const struct directive above = directive_above(site->object, place, declared.line);
        if (is_astray && code_kind_of(site) == CODE_OUTLINED) {
            place = construct_place(site);
            place.line = directive_below(site->object, place, wanted);
        } else if (is_astray || above.kind == DIRECTIVE_NONE) {
            continue;
        } else {
            place.line = above.kind == wanted ? above.line
                         : wanted == DIRECTIVE_ORDERED
                             ? directive_below(site->object, place, wanted)
                             : 0;
        }
        if (!place.line)
            break;
        show_frames(builder, call, 0, i);
        view_show(builder, frame.function, place);
        return;
    }
    show_frames(builder, call, 0, count);
}

static struct site derive(const struct site *model, site_shower *show, struct parts parts)
{
    return (struct site){.object = model->object,
                         .address = model->address,
                         .role = model->role,
                         .show = show,
                         .detail = pack(parts)};
}

static struct site construct_site(const struct site *body, uint32_t creator,
                                  enum construct construct)
{
    const struct symbol *symbol = load_object_function(body->object, body->address);
    return derive(
        &(struct site){.object = body->object, .address = symbol->start, .role = ROLE_CALLER},
        show_construct, (struct parts){.outer = creator, .construct = construct});
}

struct site openmp_site(const struct sites *sites, enum openmp_site kind, uint32_t outer,
                        uint32_t inner)
{
    const struct parts parts = {.outer = outer, .inner = inner};
    switch (kind) {
    case STATE_SITE:
        return (struct site){.role = ROLE_CALLER, .show = show_state, .detail = outer};
    case HELD_SITE:
        return derive(site_at(sites, inner), show_held, parts);
    case MERGED_SITE:
        return derive(site_at(sites, inner), show_merged, parts);
    case ORIGIN_SITE:
        return derive(site_at(sites, outer), show_origin, parts);
    case DIRECTIVE_SITE:
        return derive(site_at(sites, inner), show_at_directive, parts);
    default:
        return construct_site(site_at(sites, inner), outer, kind - CONSTRUCT_SITE);
    }
}
