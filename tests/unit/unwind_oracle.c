#include "tests/unit/unwind_oracle.h"

#include <dlfcn.h>
#include <libunwind.h>

#define STRING_OF(name) #name
#define BIND(library, name) dlsym(library, STRING_OF(name))

static struct {
    unw_addr_space_t space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    /* Exported for libunwind's own ptrace module, but declared in no installed header. */
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
} libunwind;

struct step {
    struct walk_target *target;
    const struct code_object *object;
    const struct registers *registers;
    uint64_t lookup;
};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int need_unwind_info, void *argument)
{
    const struct code_object *object = ((const struct step *)argument)->object;
    const struct frame_index *index = &object->index;
    const struct span *segment = code_object_segment(object, index->address);
    if (!segment || pc < object->start || pc >= object->end)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = object->start,
        .end_ip = object->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index->address,
                  .table_data = segment->address + (uint64_t)(index->entries - segment->bytes),
                  .table_len = index->count}};
    return libunwind.search_table(space, pc, &table, procedure, need_unwind_info, argument);
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument)
{
    (void)space, (void)procedure, (void)argument; /* libunwind frees what its own search made */
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int is_write, void *argument)
{
    (void)space;
    const struct step *step = argument;
    if (is_write)
        return -UNW_EREADONLYREG;
    const struct span *segment = code_object_segment(step->object, address);
    if (!segment)
        return target_read_word(step->target, address, value) ? 0 : -UNW_EINVAL;
    /* Tables are read a whole word at a time, even where the segment ends sooner. */
    struct cursor cursor = cursor_at(segment, address);
    *value = cursor_fixed(&cursor, cursor_left(&cursor) < 8 ? cursor_left(&cursor) : 8);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int is_write, void *argument)
{
    (void)space;
    const struct step *step = argument;
    if (is_write)
        return -UNW_EREADONLYREG;
    /* Both architectures number the PC right after the general registers. */
    if (number == REGISTER_COUNT)
        *value = step->lookup;
    else if (number >= 0 && number < REGISTER_COUNT &&
             step->registers->known & REGISTER_BIT(number))
        *value = step->registers->value[number];
    else
        return -UNW_EBADREG;
    return 0;
}

bool oracle_init(void)
{
    void *library = dlopen(LIBUNWIND_SONAME, RTLD_NOW);
    if (!library)
        return false;
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_dynamic_list,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
#define BIND_EXPANDED(name) BIND(library, name)
    __typeof__(unw_create_addr_space) *create = BIND_EXPANDED(unw_create_addr_space);
    __typeof__(unw_set_caching_policy) *set_caching = BIND_EXPANDED(unw_set_caching_policy);
    libunwind.init_remote = BIND_EXPANDED(unw_init_remote);
    libunwind.step = BIND_EXPANDED(unw_step);
    libunwind.get_reg = BIND_EXPANDED(unw_get_reg);
    libunwind.search_table = BIND_EXPANDED(UNW_OBJ(dwarf_search_unwind_table));
    if (!create || !set_caching || !libunwind.init_remote || !libunwind.step ||
        !libunwind.get_reg || !libunwind.search_table)
        return false;
    libunwind.space = create(&accessors, 0);
    return libunwind.space && set_caching(libunwind.space, UNW_CACHE_NONE) == 0;
}

static bool step_once(struct step *step, struct registers *caller)
{
    static const unw_regnum_t recovered[] = {REGISTER_SP, REGISTER_FP, REGISTER_BASE};
    unw_cursor_t cursor;
    if (libunwind.init_remote(&cursor, libunwind.space, step) < 0 || libunwind.step(&cursor) < 0 ||
        libunwind.get_reg(&cursor, UNW_REG_IP, &caller->pc) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(recovered); i++)
        if (libunwind.get_reg(&cursor, recovered[i], &caller->value[recovered[i]]) == 0)
            caller->known |= REGISTER_BIT(recovered[i]);
    return caller->known & REGISTER_BIT(REGISTER_SP);
}

bool oracle_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
                 struct registers *registers)
{
    struct step step = {target, object, registers, lookup};
    struct registers caller = {0};
    const bool stepped = step_once(&step, &caller);
    if (stepped)
        *registers = caller;
    return stepped;
}
