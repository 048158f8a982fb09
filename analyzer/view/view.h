/* What each site is shown as: no frame, one, or one for each inlined call.
 *
 * The tree itself is never rewritten. Passes over it expand each node's site as they go, so a view
 * costs memory by sites, not by stacks, and cannot change a total. Functions and frames are
 * numbered in an order that does not depend on the loader threads. */
#pragma once

#include "analyzer/load/sites.h"
#include "analyzer/load/tree.h"
#include "analyzer/symbols/names.h"

/* Whose code it is; see origins.h. A frame that is no code counts as the first. */
enum origin { ORIGIN_STANDARD, ORIGIN_DEPENDENCY, ORIGIN_OWN };

struct function {
    uint32_t number;      /* a special site's function has that site's number */
    uint32_t line_as_run; /* of generated code; it may be known where the file's line is not */
    char *name;
    char *label;                 /* the name as text reports show it */
    char *brief_name;            /* only its scope and its own name; several may have the same */
    char *export_name;           /* for tools that know a function by its name alone */
    struct load_object *object;  /* NULL for a special one */
    const struct symbol *symbol; /* NULL if it was seen only inlined */
    struct source_place declared;
    const char *parameters; /* of a Java method, whose name lacks them; or NULL */
    char *qualifier;        /* what tells it from namesakes in its object; NULL if it has none */
    GPtrArray *aliases;     /* the names of others that its code may be; NULL if there are none */
    enum origin origin;
    bool is_replaced; /* by its match in an earlier build */
};

struct frame {
    const struct function *function;
    struct source_place place;
    const struct site *site;
    bool is_innermost; /* of its site's frames */
    /* In a comparison, for a line that only a later build has: the object that has it, and the
     * first build's line after which it belongs, if that is known. */
    struct load_object *file_owner;
    struct source_place follows;
};

static inline bool function_is_in_script(const struct function *function)
{
    return function->object && function->object->is_source;
}

static inline bool frame_is_own(const struct frame *frame)
{
    return frame->function->origin == ORIGIN_OWN;
}

static inline bool frame_is_in_own_view(const struct frame *frame)
{
    return frame_is_own(frame) || frame->function->number < SPECIAL_SITES;
}

/* In start-up code, a system header, or a language's standard library; or in no code at all. */
static inline bool frame_is_standard(const struct frame *frame)
{
    return frame->function->origin == ORIGIN_STANDARD;
}

/* The object whose sources have the frame's line. */
static inline struct load_object *frame_file_owner(const struct frame *frame)
{
    return frame->file_owner ? frame->file_owner : frame->function->object;
}

struct view {
    enum view_mode mode;
    bool has_lines;
    GPtrArray *functions;
    GArray *frames;
    struct frames_of_site {
        uint32_t first, count;
    } * of_site;
    uint32_t site_count;
};

struct view_options {
    enum view_mode mode;
    enum name_style names;
    bool needs_lines;    /* without which the machine view reads no debug information */
    bool folds;          /* obeys each load object's `folding` */
    bool matches_builds; /* see matching.h */
    const char *own;     /* the argument of -own, or NULL */
};

struct view *view_new(const struct sites *sites, struct view_options options);

/* The same without the functions whose numbers are marked; their cost goes to their callers. */
struct view *view_without(const struct view *whole, const bool *is_hidden);

/* The same with only the user's own functions and the special ones. */
struct view *view_of_own_code(const struct view *whole);
void view_free(struct view *view);

static inline const struct frame *view_frame(const struct view *view, uint32_t index)
{
    return &g_array_index(view->frames, struct frame, index);
}

/* "NAME, line 12 in "FILE"", or without a line just the name. The caller frees it. */
char *frame_description(const char *name, struct source_place place);

/* For a site_shower. Sites that are not derived, and those derived earlier, are in the view by
 * then. Showing a frame may move the others. */
const struct view *view_so_far(const struct view_builder *builder);
void view_show(struct view_builder *builder, const struct function *function,
               struct source_place place);

/* The one function of that name and object, which may be NULL, that showers have asked for. One of
 * a name's overloads is known by the address of `parameters`, which is NULL for any other function.
 * Namesakes in a source object are known by their lines. */
struct function *view_function_named(struct view_builder *builder, struct load_object *object,
                                     const char *name, const char *parameters,
                                     struct source_place declared);

/* Replaces the elements of `frames` by the struct frame of the node's stack, innermost first. The
 * root has that of <Total>. */
void view_stack(const struct view *view, const struct tree *tree, uint32_t node, GPtrArray *frames);
