#include "collector/tracer/communication/access.h"

#include "collector/tracer/communication/shadow.h"
#include "collector/tracer/ir.h"
#include "collector/tracer/stack.h"

enum { SMALLEST_PAGE = 4096 };

/* The reads or the writes of one instruction. It remembers the flows that it added to last. */
struct site {
    VgHashNode node; /* by twice its address, plus 1 for writes */
    struct remembered {
        uint64_t key; /* the context's number and the stamp */
        struct comm_flow *flow;
    } latest, earlier;
    struct comm_actor *actor;
};

struct comm_context comm_context;
struct comm_window comm_stack_window;
static VgHashTable *sites;
static uint64_t access_clock;

struct comm_actor *comm_actor_at(Addr instruction)
{
    return comm_context.task
               ? comm_context.task
               : comm_instruction_actor(instruction, comm_context.number, comm_context.thread);
}

/* Gives some of the unexamined bytes at `address` to their globals. Doing this on first use costs
 * nothing for the many that a program never touches. */
static void examine(Addr address)
{
    const bool may_hold_globals = object_at(address);
    const size_t unit = may_hold_globals ? SHADOW_LINE_SIZE : SMALLEST_PAGE;
    const Addr end = address - address % unit + unit;
    for (Addr at = end - unit, size; at != end; at += size) {
        uint32_t stamp;
        size = shadow_run(at, end - at, &stamp);
        if (stamp != STAMP_UNEXAMINED)
            continue;
        const struct guest_symbol *variable = may_hold_globals ? variable_at(at) : NULL;
        if (variable) {
            size = variable->end - at < size ? variable->end - at : size;
            stamp =
                comm_stamp_of(&comm_nobody, comm_object_at(OBJECT_IS_GLOBAL, &variable->start, 1));
        } else if (may_hold_globals) {
            const size_t most = size;
            for (size = 1; size < most && !variable_at(at + size);)
                size++;
        }
        shadow_fill(at, size, variable ? stamp : STAMP_BLANK);
    }
}

static uint64_t examined_run(Addr address, size_t most, uint32_t *stamp)
{
    const uint64_t size = shadow_run(address, most, stamp);
    if (*stamp != STAMP_UNEXAMINED)
        return size;
    examine(address);
    return shadow_run(address, most, stamp);
}

static inline void add_to_flow(struct comm_flow *flow, size_t size)
{
    flow->bytes += size;
    flow->clock = ++access_clock;
}

void comm_count_untouched(struct comm_actor *actor, Addr address, size_t size, bool is_write)
{
    /* A write's runs are filled together, so that whole lines come to need only one stamp. */
    Addr unfilled = address;
    uint32_t filling = STAMP_UNEXAMINED, previous = STAMP_UNEXAMINED;
    struct comm_flow *flow = NULL;
    for (size_t run; size; address += run, size -= run) {
        uint32_t stamp;
        run = examined_run(address, size, &stamp);
        flow = flow && stamp == previous ? flow : comm_flow_of(actor, stamp, is_write);
        previous = stamp;
        add_to_flow(flow, run);
        if (is_write && flow->result != filling) {
            shadow_fill(unfilled, address - unfilled, filling);
            unfilled = address;
            filling = flow->result;
        }
    }
    if (is_write)
        shadow_fill(unfilled, address - unfilled, filling);
}

void comm_count(struct comm_actor *actor, Addr address, size_t size, bool is_write)
{
    shadow_touch(address, size);
    comm_count_untouched(actor, address, size, is_write);
}

void comm_reset(Addr address, size_t size, uint32_t stamp)
{
    shadow_fill(address, size, stamp);
    if (address < comm_stack_window.end && address + size > comm_stack_window.start)
        comm_stack_window = (struct comm_window){0};
}

void comm_mark_stack(Addr start, Addr end)
{
    for (Addr at = start, size; at < end; at += size) {
        uint32_t stamp;
        size = shadow_run(at, end - at, &stamp);
        const struct comm_stamp old = comm_stamps[stamp];
        if (old.object != &comm_stack)
            shadow_fill(at, size,
                        comm_counts_stack ? comm_stamp_of(old.writer, &comm_stack)
                                          : STAMP_BLANK_STACK);
    }
    struct comm_window *window = &comm_stack_window;
    const bool is_joined = start <= window->end && end >= window->start;
    window->start = is_joined && window->start < start ? window->start : start;
    window->end = is_joined && window->end > end ? window->end : end;
}

static inline uint64_t key_of(uint32_t stamp)
{
    return (uint64_t)comm_context.number << 32 | stamp;
}

/* Makes the flow of that stamp the site's latest. */
static inline void recall(struct site *site, uint32_t stamp)
{
    static struct comm_flow unreported;
    const struct remembered earlier = site->earlier;
    const bool is_write = site->node.key & 1;
    site->earlier = site->latest;
    if (earlier.key == key_of(stamp)) {
        site->latest = earlier;
        return;
    }
    if (!is_write && !top_frame->entry) { /* a stub that reads where to go */
        site->latest = (struct remembered){key_of(stamp), &unreported};
        return;
    }
    if (!site->actor || site->actor->context != comm_context.number)
        site->actor = comm_actor_at(site->node.key >> 1);
    site->latest = (struct remembered){key_of(stamp), comm_flow_of(site->actor, stamp, is_write)};
}

static __attribute__((noinline)) void count_any(struct site *site, Addr address, size_t size)
{
    if (!comm_context.number)
        return;
    shadow_touch(address, size);
    for (size_t run; size; address += run, size -= run) {
        uint32_t stamp;
        run = examined_run(address, size, &stamp);
        if (site->latest.key != key_of(stamp))
            recall(site, stamp);
        struct comm_flow *flow = site->latest.flow;
        add_to_flow(flow, run);
        if (site->node.key & 1)
            shadow_fill(address, run, flow->result);
    }
}

/* `count` is a power of two, and the first is known to be `stamp`. */
static inline bool are_all(const uint32_t *stamps, size_t count, uint32_t stamp)
{
    const uint64_t pair = (uint64_t)stamp << 32 | stamp;
    uint64_t differences = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i + 1 < count; i += 2) {
        uint64_t found;
        __builtin_memcpy(&found, stamps + i, sizeof found);
        differences |= found ^ pair;
    }
    return !differences;
}

/* For bytes of one stamp in one line, when the site's latest flow does not fit. */
static __attribute__((noinline)) void count_other(struct site *site, Addr address, size_t size,
                                                  uint32_t stamp)
{
    if (stamp == STAMP_UNEXAMINED) {
        count_any(site, address, size);
        return;
    }
    recall(site, stamp);
    add_to_flow(site->latest.flow, size);
    if (site->node.key & 1 && site->latest.flow->result != stamp)
        shadow_fill(address, size, site->latest.flow->result);
}

/* The usual access: within one line, to bytes of the stamp that the site saw last. Each way out is
 * a tail call, so that this saves no registers. */
static inline __attribute__((always_inline)) void count_usual(struct site *site, Addr address,
                                                              size_t size, bool is_write)
{
    if (!comm_context.number)
        return;
    struct shadow_line *line = shadow_cached_line(address);
    const size_t offset = address % SHADOW_LINE_SIZE;
    if (__builtin_expect(!line || offset + size > SHADOW_LINE_SIZE, 0))
        return count_any(site, address, size);
    uint32_t stamp = (uint32_t)(line->content >> 1), *stamps = NULL;
    if (!(line->content & 1)) {
        stamps = (uint32_t *)line->content + offset;
        stamp = stamps[0];
        if (__builtin_expect(!are_all(stamps, size, stamp), 0))
            return count_any(site, address, size);
    }
    line->touched |= shadow_mask(offset, size);
    if (__builtin_expect(site->latest.key != key_of(stamp), 0))
        return count_other(site, address, size, stamp);
    add_to_flow(site->latest.flow, size);
    const uint32_t result = site->latest.flow->result;
    if (!is_write || result == stamp)
        return;
    if (!stamps)
        return shadow_fill(address, size, result);
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        stamps[i] = result;
}

#define DEFINE_COUNTERS(size)                                       \
    static void count_read_##size(struct site *site, Addr address)  \
    {                                                               \
        count_usual(site, address, size, false);                    \
    }                                                               \
    static void count_write_##size(struct site *site, Addr address) \
    {                                                               \
        count_usual(site, address, size, true);                     \
    }

DEFINE_COUNTERS(1)
DEFINE_COUNTERS(2)
DEFINE_COUNTERS(4)
DEFINE_COUNTERS(8)
DEFINE_COUNTERS(16)
DEFINE_COUNTERS(32)

/* It forgets all, since other code may have come to this address. */
static struct site *fresh_site(Addr instruction, bool is_write)
{
    const UWord key = instruction << 1 | is_write;
    sites = sites ? sites : VG_(HT_construct)("comm.sites");
    struct site *site = VG_(HT_lookup)(sites, key);
    if (!site) {
        site = VG_(perm_malloc)(sizeof *site, sizeof(uint64_t));
        site->node.key = key;
        VG_(HT_add_node)(sites, site);
    }
    *site = (struct site){.node = site->node};
    return site;
}

void comm_add_counting(IRSB *out, Addr instruction, IRExpr *address, uint32_t size, bool is_write,
                       IRExpr *guard)
{
    static void (*const counters[][2])(struct site *, Addr) = {
        {count_read_1, count_write_1},   {count_read_2, count_write_2},
        {count_read_4, count_write_4},   {count_read_8, count_write_8},
        {count_read_16, count_write_16}, {count_read_32, count_write_32}};
    IRExpr *site = ir_pointer(fresh_site(instruction, is_write));
    if (size && size <= 32 && !(size & (size - 1)))
        ir_call(out, guard, "count_usual", (void *)counters[__builtin_ctz(size)][is_write],
                mkIRExprVec_2(site, address));
    else
        IR_CALL(out, guard, count_any, mkIRExprVec_3(site, address, ir_word(size)));
}
