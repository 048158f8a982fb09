#include "analyzer/load/mending.h"

enum {
    WINDOW = 64,    /* instructions of one function that are taken to lie between the two */
    MOST_CALLS = 4, /* that are taken to have been made since */
};

struct code_place {
    struct location_in_object location;
    const struct symbol *function;
};

/* What a function did just before it reached some instruction. */
struct past {
    const struct instruction *call; /* its last one on every way there, or NULL */
    bool has_no_call;               /* on any way there */
};

/* The functions that a name may stand for in one object. */
struct import {
    const struct load_object *object;
    const char *name;
    GHashTable *functions;
};

static guint hash_import(const void *key)
{
    const struct import *import = key;
    return g_direct_hash(import->object) ^ g_str_hash(import->name);
}

static gboolean equal_imports(const void *a, const void *b)
{
    const struct import *x = a, *y = b;
    return x->object == y->object && strcmp(x->name, y->name) == 0;
}

static void free_import(void *import)
{
    g_hash_table_unref(((struct import *)import)->functions);
    g_free(import);
}

void mender_init(struct mender *mender, struct sites *sites)
{
    *mender = (struct mender){sites, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              g_hash_table_new_full(hash_import, equal_imports, free_import, NULL)};
}

void mender_clear(struct mender *mender)
{
    g_hash_table_unref(mender->pasts);
    g_hash_table_unref(mender->imports);
}

static struct code_place code_place_of(const struct image *image, uint64_t address, uint64_t time)
{
    const struct location_in_object location = image_locate(image, address, time, NULL);
    return (struct code_place){
        location, location.object ? load_object_function(location.object, location.address) : NULL};
}

/* NULL if the code is not at hand. */
static const struct function_code *code_at(struct location_in_object location)
{
    return location.object ? function_code_at(location.object, location.address) : NULL;
}

struct recent_calls {
    const struct instruction *last;
    uint32_t count;
};

static bool note_call(const struct instruction *instruction, void *context)
{
    struct recent_calls *calls = context;
    if (instruction->control != CONTROL_CALL)
        return true;
    calls->last = instruction;
    calls->count++;
    return false;
}

static struct past past_of(struct mender *mender, struct code_place place)
{
    const struct function_code *code = code_at(place.location);
    const struct instruction *here = function_code_instruction(code, place.location.address);
    const struct past *known = here ? g_hash_table_lookup(mender->pasts, here) : NULL;
    if (!here || known)
        return known ? *known : (struct past){.has_no_call = true};
    struct recent_calls calls = {0};
    const unsigned ends = function_code_look_back(code, (size_t)(here - code->instructions), WINDOW,
                                                  note_call, &calls);
    const struct past past = {calls.count == 1 && !ends ? calls.last : NULL, !calls.count};
    g_hash_table_insert(mender->pasts, (void *)here, g_memdup2(&past, sizeof past));
    return past;
}

/* An indirect function, such as memcpy, is code that chooses one of those that it refers to. */
static void add_definition(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                           void *context)
{
    (void)unit;
    const struct import *import = context;
    struct load_object *object = (struct load_object *)import->object;
    if (strcmp(name, import->name) != 0)
        return;
    g_hash_table_add(import->functions, (void *)load_object_function(object, symbol->st_value));
    const struct function_code *chooser = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
                                              ? function_code_at(object, symbol->st_value)
                                              : NULL;
    for (size_t i = 0; chooser && i < chooser->count; i++)
        if (chooser->instructions[i].reference)
            g_hash_table_add(import->functions, (void *)load_object_function(
                                                    object, chooser->instructions[i].reference));
}

static bool is_imported_as(struct mender *mender, struct code_place event, const char *name)
{
    struct import key = {event.location.object, name, NULL};
    struct import *import = g_hash_table_lookup(mender->imports, &key);
    if (!import) {
        key.functions = g_hash_table_new(NULL, NULL);
        g_hash_table_add(mender->imports, import = g_memdup2(&key, sizeof key));
        if (load_object_file(event.location.object))
            elf_file_visit_symbols(event.location.object->file, add_definition, import);
    }
    return g_hash_table_contains(import->functions, event.function);
}

/* Directly, through a stub, or through the global offset table. */
static bool calls(struct mender *mender, struct load_object *object, const struct instruction *call,
                  struct code_place event)
{
    if (!call || call->control != CONTROL_CALL)
        return false;
    const struct symbol *callee = call->target ? load_object_function(object, call->target) : NULL;
    if (callee == event.function)
        return true;
    const uint64_t slot = callee ? callee->slot : call->reference;
    const char *name = slot ? symbol_table_import(load_object_symbols(object), slot) : NULL;
    return name && is_imported_as(mender, event, name);
}

bool mender_proves_call(struct mender *mender, const struct site *caller, const struct site *callee)
{
    return calls(mender, caller->object,
                 function_code_instruction(function_code_at(caller->object, caller->address),
                                           caller->address),
                 (struct code_place){{callee->object, callee->address},
                                     load_object_function(callee->object, callee->address)});
}

struct mended mend_stack(struct mender *mender, const struct image *image, uint64_t time,
                         const uint64_t *frames, uint32_t depth, uint64_t event_pc)
{
    const struct code_place event = code_place_of(image, event_pc, time);
    struct code_place frame = code_place_of(image, frames[depth - 1] - 1, time);
    for (uint32_t outer = depth - 1; frame.function != event.function;) {
        if (!event.function || depth - outer > MOST_CALLS)
            return (struct mended){depth - 1, SITE_UNCERTAIN_CALLER};
        const struct past past = past_of(mender, frame);
        if (past.call &&
            calls(mender, frame.location.object, past.call, event)) /* it has returned since */
            return (struct mended){outer, sites_intern(mender->sites, frame.location.object,
                                                       past.call->address + past.call->length - 1,
                                                       ROLE_CALLER)};
        if (!past.has_no_call || !outer || frames[outer - 1] == GUESS_MARK)
            return (struct mended){depth - 1, SITE_UNCERTAIN_CALLER};
        const struct code_place callee = frame;
        frame = code_place_of(image, frames[outer - 1] - 1, time);
        const struct instruction *call =
            function_code_instruction(code_at(frame.location), frame.location.address);
        const bool is_on_its_way = callee.function && callee.function->slot; /* in a stub */
        if (!is_on_its_way && calls(mender, frame.location.object, call, event))
            return (struct mended){outer, SITE_TOTAL}; /* it has jumped on since */
        /* The call may have gone to another function first, which jumped on. That one has left no
         * trace of its own calls, and the event may have been in any of them. */
        if (!callee.function || !calls(mender, frame.location.object, call, callee))
            return (struct mended){depth - 1, SITE_UNCERTAIN_CALLER};
        if (frame.function == event.function)
            return (struct mended){outer - 1, SITE_TOTAL}; /* it has made a call since */
        outer--;
    }
    return (struct mended){depth - 1, SITE_TOTAL};
}
