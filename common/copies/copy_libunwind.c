#include "common/copies/copy_libunwind.h"

#include "common/host/late_library.h"

#include <libunwind.h>
#include <pthread.h>

/* libunwind's names are macros. */
#define LATE_EXPANDED(library, function) LATE(library, function)

/* The index that we build for a static program is nowhere in its memory, so libunwind is told that
 * every index is here, where no process has any. */
#define INDEX_ADDRESS (UINT64_C(1) << 62)

/* In one step. An expression can loop, and libunwind would follow it for ever. */
enum { MAX_READS = 1 << 20 };

/* Exported for libunwind's own ptrace module, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);

static struct {
    unw_addr_space_t space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_reg_states_iterate) *visit_rows;
    __typeof__(unw_apply_reg_state) *apply_row;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(search_unwind_table) *search_table;
} libunwind;

struct step {
    struct walk_target *target;
    const struct code_object *object;
    const struct registers *registers;
    uint64_t lookup;
    uint32_t reads;
    void *row; /* in force at `lookup`, in libunwind's own form */
};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int need_unwind_info, void *argument)
{
    struct step *step = argument;
    const struct code_object *object = step->object;
    if (!object->index.count || pc < object->start || pc >= object->end)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = object->start,
                            .end_ip = object->end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = object->index.address,
                                      .table_data = INDEX_ADDRESS,
                                      .table_len = object->index.count}};
    return libunwind.search_table(space, pc, &table, procedure, need_unwind_info, step);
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
    struct step *step = argument;
    if (is_write || ++step->reads > MAX_READS)
        return -UNW_EINVAL;
    const struct frame_index *index = &step->object->index;
    const struct span entries = {index->entries, INDEX_ADDRESS, index->count * sizeof(uint64_t)};
    const struct span *segment =
        span_contains(&entries, address) ? &entries : code_object_segment(step->object, address);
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

static void load(void)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_dynamic_list,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    g_autoptr(GError) error = NULL;
    void *library = late_library_open(LIBUNWIND_SONAME, "a stack with unusual tables", &error);
    if (!library) {
        say("warning: %s", error->message);
        return;
    }
    libunwind.init_remote = LATE_EXPANDED(library, unw_init_remote);
    libunwind.visit_rows = LATE_EXPANDED(library, unw_reg_states_iterate);
    libunwind.apply_row = LATE_EXPANDED(library, unw_apply_reg_state);
    libunwind.get_reg = LATE_EXPANDED(library, unw_get_reg);
    libunwind.search_table = LATE_EXPANDED(library, search_unwind_table);
    /* A new address space caches nothing, so it can serve every process. */
    libunwind.space = LATE_EXPANDED(library, unw_create_addr_space)(&accessors, 0);
}

static int keep_row(void *argument, void *row, size_t size, unw_word_t start, unw_word_t end)
{
    struct step *step = argument;
    if (step->row || step->lookup < start || step->lookup >= end)
        return 0;
    step->row = g_memdup2(row, size);
    return -UNW_ESTOPUNWIND;
}

/* Not by unw_step, which falls back on guesses without saying so. */
static bool step_by_tables(struct step *step, unw_cursor_t *cursor)
{
    libunwind.visit_rows(cursor, keep_row, step);
    g_autofree void *row = step->row;
    return row && libunwind.apply_row(cursor, row) >= 0;
}

bool libunwind_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
                    struct registers *registers)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    struct step step = {target, object, registers, lookup, 0, NULL};
    struct registers caller = {0};
    unw_cursor_t cursor = {0}; /* on aarch64, libunwind 1.6 reads a member that it never sets */
    if (!libunwind.space || libunwind.init_remote(&cursor, libunwind.space, &step) < 0 ||
        !step_by_tables(&step, &cursor) || libunwind.get_reg(&cursor, UNW_REG_IP, &caller.pc) < 0)
        return false;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (CALLEE_SAVED & REGISTER_BIT(number) &&
            libunwind.get_reg(&cursor, number, &caller.value[number]) == 0)
            caller.known |= REGISTER_BIT(number);
    if (!(caller.known & REGISTER_BIT(REGISTER_SP)))
        return false;
    caller.pc = strip_signature(caller.pc);
    *registers = caller;
    return true;
}
