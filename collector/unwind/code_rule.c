#include "collector/unwind/code_rule.h"

#include "collector/unwind/symbolic.h"

enum {
    MAX_STATES = 48,
    MAX_PENDING = 512,
    VISITED_SIZE = 4096,
    FORWARD_BUDGET = 4000, /* instructions */
    ENTRY_BUDGET = 30000,
    ENTRY_SEARCH_DISTANCE = 1 << 16,

    /* A path's doubt grows with each assumption. The least doubtful one is followed first. */
    DOUBT_CALL_RETURNS = 1,
    DOUBT_TAIL_CALL = 4,
    DOUBT_CALL_BEFORE_GAP = 64,
    DOUBT_UNTRUSTED = 1024,
};

struct path {
    uint64_t address;
    uint32_t doubt;
    uint16_t state;
    bool has_called;
    struct value sp_at_call;
};

struct search {
    const struct span *code;
    struct symbols symbols;
    struct state states[MAX_STATES];
    struct path pending[MAX_PENDING];
    uint32_t visited[VISITED_SIZE];
    uint32_t state_count, pending_count, visited_count, budget;
    struct rule best;
    uint32_t best_doubt;

    /* Only in a search from a possible entry. */
    uint64_t goal;
    bool goal_follows_call, is_refuted, has_switch;
    struct path at_switch;
};

static void queue(struct search *search, struct path path, uint64_t address, uint32_t more_doubt)
{
    path.address = address;
    path.doubt += more_doubt;
    if (search->pending_count < MAX_PENDING && path.state < MAX_STATES)
        search->pending[search->pending_count++] = path;
}

static struct path with_state(struct search *search, struct path path, const struct state *state)
{
    for (path.state = 0; path.state < search->state_count; path.state++)
        if (state_equivalent(&search->states[path.state], state))
            return path;
    if (search->state_count < MAX_STATES)
        search->states[search->state_count++] = *state;
    return path;
}

static struct path take_least_doubtful(struct search *search)
{
    uint32_t least = 0;
    for (uint32_t i = 1; i < search->pending_count; i++)
        if (search->pending[i].doubt <= search->pending[least].doubt)
            least = i;
    const struct path path = search->pending[least];
    search->pending[least] = search->pending[--search->pending_count];
    return path;
}

static bool visit(struct search *search, uint64_t address)
{
    const uint32_t key = (uint32_t)(address - search->code->address) + 1;
    uint32_t place = (uint32_t)mix64(key) % VISITED_SIZE;
    for (; search->visited[place]; place = (place + 1) % VISITED_SIZE)
        if (search->visited[place] == key)
            return false;
    if (search->visited_count >= VISITED_SIZE * 3 / 4)
        return false;
    search->visited[place] = key;
    search->visited_count++;
    return true;
}

static void offer(struct search *search, struct rule rule, uint32_t doubt)
{
    if (rule.kind == RULE_ANALYSED && doubt < search->best_doubt) {
        search->best = rule;
        search->best_doubt = doubt;
    }
}

/* The ABI aligns the stack at every call. A path that breaks this has run past a call that never
 * returns, into other code. `pushed` is what lies on the aligned stack now. */
static uint32_t alignment_doubt(const struct path *path, const struct state *state, int32_t pushed)
{
    const struct value sp = state->reg[REGISTER_SP];
    const int64_t rise = (int64_t)sp.offset + pushed - path->sp_at_call.offset;
    return path->has_called && sp.symbol == path->sp_at_call.symbol && rise % 16 ? DOUBT_UNTRUSTED : 0;
}

static bool is_at_entry_depth(const struct state *state)
{
    return state->reg[REGISTER_SP].symbol == REGISTER_SP && state->reg[REGISTER_SP].offset == 0;
}

static void reach_return(struct search *search, const struct path *path, const struct state *state,
                         uint32_t more_doubt)
{
    if (!search->symbols.began_at_entry)
        offer(search, state_rule_at_start(state, &search->symbols),
              path->doubt + more_doubt + alignment_doubt(path, state, CALL_PUSHES));
    else if (!path->doubt && !is_at_entry_depth(state))
        search->is_refuted = true;
}

/* A true entry has prepared for its first call; a block in the middle of a function has not. */
static bool is_ready_to_call(const struct state *state)
{
    const struct value sp = state->reg[REGISTER_SP];
    if (CALL_PUSHES)
        return sp.symbol != REGISTER_SP || (sp.offset - CALL_PUSHES) % 16 == 0;
    return state_rule_here(state).return_address.mode == LOCATION_MEMORY;
}

static void pass_call(struct search *search, struct path path, const struct state *state,
                      uint64_t next)
{
    struct effect following;
    if (search->symbols.began_at_entry && !path.doubt && !is_ready_to_call(state))
        search->is_refuted = true;
    path.doubt += alignment_doubt(&path, state, 0);
    if (search->goal_follows_call && next == search->goal)
        offer(search, state_rule_here(state), path.doubt);
    if (!effect_at(search->code, next, &following))
        return;
    path.has_called = true;
    path.sp_at_call = state->reg[REGISTER_SP];
    queue(search, with_state(search, path, state), next,
          following.is_padding || following.is_entry_mark ? DOUBT_CALL_BEFORE_GAP : DOUBT_CALL_RETURNS);
}

static void pass_indirect_jump(struct search *search, struct path path, const struct state *state,
                               uint64_t next)
{
    path = with_state(search, path, state);
    if (search->symbols.began_at_entry) {
        if (!search->has_switch || !is_at_entry_depth(state))
            search->at_switch = path;
        search->has_switch = true;
        return;
    }
    /* After an epilogue it is a tail call. Otherwise it may be a switch whose first case is next. */
    const struct value sp = state->reg[REGISTER_SP];
    const bool follows_epilogue = sp.symbol != REGISTER_SP || sp.offset > 0;
    reach_return(search, &path, state, follows_epilogue ? DOUBT_TAIL_CALL : DOUBT_UNTRUSTED + 64);
    if (!follows_epilogue)
        queue(search, path, next, DOUBT_UNTRUSTED);
}

/* Follows one basic block, and queues its successors. */
static void follow(struct search *search, struct path path)
{
    struct state state = search->states[path.state];
    struct effect effect = {.flow = FLOW_NEXT};
    uint64_t next = path.address;
    while (effect.flow == FLOW_NEXT) {
        if (next == search->goal && !search->goal_follows_call)
            offer(search, state_rule_here(&state), path.doubt);
        if (!search->budget || !effect_at(search->code, next, &effect))
            return;
        search->budget--;
        state_apply(&state, &search->symbols, &effect);
        next += effect.length;
    }
    if (effect.flow == FLOW_CALL)
        pass_call(search, path, &state, next);
    else if (effect.flow == FLOW_RETURN)
        reach_return(search, &path, &state, 0);
    else if (effect.flow == FLOW_INDIRECT_JUMP)
        pass_indirect_jump(search, path, &state, next);
    else if (effect.flow != FLOW_TRAP)
        queue(search, with_state(search, path, &state), effect.target, 0);

    if (effect.flow == FLOW_BRANCH)
        queue(search, with_state(search, path, &state), next, 0);
    else if (search->has_switch && effect.flow != FLOW_CALL && next <= search->goal)
        queue(search, search->at_switch, next, DOUBT_UNTRUSTED); /* perhaps one of its cases */
}

static void begin(struct search *search, bool at_entry)
{
    __builtin_memset(search->visited, 0, sizeof search->visited);
    search->pending_count = search->visited_count = 0;
    search->state_count = 1;
    search->is_refuted = search->has_switch = false;
    search->best = (struct rule){.kind = RULE_NONE};
    search->best_doubt = UINT32_MAX;
    state_init(&search->states[0], &search->symbols, at_entry);
}

static void run(struct search *search, uint32_t most_doubt)
{
    while (search->pending_count && search->budget && !search->is_refuted) {
        const struct path path = take_least_doubtful(search);
        /* Any path without doubt may still refute an entry. */
        const bool may_refute = search->symbols.began_at_entry && !path.doubt;
        if ((path.doubt >= search->best_doubt && !may_refute) || path.doubt > most_doubt)
            return;
        if (visit(search, path.address))
            follow(search, path);
    }
}

static void search_forwards(struct search *search, uint64_t pc, bool is_return_address,
                            uint32_t most_doubt)
{
    begin(search, false);
    search->goal = 0;
    search->goal_follows_call = false;
    search->budget = FORWARD_BUDGET;
    if (is_return_address) {
        struct state state = search->states[0];
        state_apply(&state, &search->symbols, &(struct effect){.flow = FLOW_CALL});
        pass_call(search, (struct path){0}, &state, pc);
    } else {
        queue(search, (struct path){0}, pc, 0);
    }
    run(search, most_doubt);
}

static bool search_from_entries(struct search *search, uint64_t pc, bool is_return_address)
{
    search->goal = pc;
    search->goal_follows_call = is_return_address;
    search->budget = ENTRY_BUDGET;
    for (uint64_t entry = pc - (is_return_address ? INSTRUCTION_ALIGNMENT : 0);
         pc - entry < ENTRY_SEARCH_DISTANCE && span_contains(search->code, entry) && search->budget;
         entry -= INSTRUCTION_ALIGNMENT) {
        if (!may_start_function(search->code, entry))
            continue;
        begin(search, true);
        queue(search, (struct path){0}, entry, 0);
        run(search, UINT32_MAX);
        if (!search->is_refuted && search->best.kind == RULE_ANALYSED)
            return true;
    }
    return false;
}

struct rule code_rule(const struct span *code, uint64_t pc, bool is_return_address)
{
    struct search search;
    search.code = code;
    search_forwards(&search, pc, is_return_address, UINT32_MAX);
    const struct rule forward = search.best;
    if (search.best_doubt < DOUBT_CALL_BEFORE_GAP)
        return forward;
    return search_from_entries(&search, pc, is_return_address) ? search.best : forward;
}

struct rule code_rule_without_calls(const struct span *code, uint64_t pc)
{
    struct search search;
    search.code = code;
    search_forwards(&search, pc, false, 0);
    return search.best_doubt ? (struct rule){.kind = RULE_NONE} : search.best;
}
