#include "common/unwind/flow.h"

enum {
    CALLEE_DEPTH = 3,
    CALLEE_LENGTH = 200,   /* instructions of a callee that are looked at */
    NEAR_JUMP = 1 << 14,   /* bytes; beyond, a jump probably crosses between hot and cold parts */
    LONG_BLOCK = 512,      /* bytes */
    LONGEST_GAP = 1 << 15, /* bytes from the last known block to an assumed one */
};

static bool decode(struct flow_search *search, uint64_t address, struct effect *effect)
{
    if (!search->budget)
        return false;
    search->budget--;
    return effect_at(search->code, address, effect);
}

static uint32_t *visited_slot(struct flow_search *search, uint64_t address, uint32_t *key)
{
    *key = (uint32_t)(address - search->code->address) + 1;
    uint32_t place = (uint32_t)mix64(*key) % VISITED_SIZE;
    while (search->visited[place] && search->visited[place] != *key)
        place = (place + 1) % VISITED_SIZE;
    return &search->visited[place];
}

/* False if the block has been followed before. */
static bool visit(struct flow_search *search, uint64_t address)
{
    uint32_t key, *slot = visited_slot(search, address, &key);
    if (*slot || search->visited_count >= VISITED_SIZE * 7 / 8)
        return false;
    *slot = key;
    search->visited_count++;
    return true;
}

/* Paths share their states, since few differ. MAX_STATES if there is no room. */
static uint32_t share_state(struct flow_search *search, const struct state *state)
{
    uint32_t unused = MAX_STATES;
    for (uint32_t i = 0; i < MAX_STATES; i++) {
        if (!search->state_users[i])
            unused = i;
        else if (state_equivalent(&search->states[i], state))
            return i;
    }
    if (unused < MAX_STATES)
        search->states[unused] = *state;
    return unused;
}

static void queue(struct flow_search *search, struct flow_path path, const struct state *state,
                  uint64_t address, uint32_t more_doubt)
{
    uint32_t key;
    if (search->pending_count == MAX_PENDING || !span_contains(search->code, address) ||
        *visited_slot(search, address, &key))
        return;
    path.address = address;
    path.doubt += more_doubt;
    path.state = (uint16_t)share_state(search, state);
    if (path.state < MAX_STATES) {
        search->state_users[path.state]++;
        search->pending[search->pending_count++] = path;
    }
}

static struct flow_path take_least_doubtful(struct flow_search *search)
{
    uint32_t least = 0;
    for (uint32_t i = 1; i < search->pending_count; i++)
        if (search->pending[i].doubt <= search->pending[least].doubt)
            least = i;
    const struct flow_path path = search->pending[least];
    search->pending[least] = search->pending[--search->pending_count];
    search->state_users[path.state]--;
    return path;
}

static void offer(struct flow_search *search, struct rule rule, uint32_t doubt)
{
    if (rule.kind == RULE_ANALYSED && doubt < search->best.doubt)
        search->best = (struct finding){rule, doubt};
}

static bool is_from_entry(const struct flow_search *search)
{
    return search->symbols.began_at_entry;
}

/* How far the stack pointer has risen since the run began, or `otherwise` if that is unknown. */
static int32_t stack_rise(const struct state *state, int32_t otherwise)
{
    const struct value sp = state->reg[REGISTER_SP];
    return sp.symbol == REGISTER_SP ? sp.offset : otherwise;
}

/* The ABI aligns the stack at every call, and a function that calls has a frame. A path that
 * breaks either has run past a call that never returns, into other code. */
static uint32_t frame_doubt(const struct flow_path *path, const struct state *state,
                            bool is_returning)
{
    const struct value sp = state->reg[REGISTER_SP];
    if (!path->has_called || sp.symbol != path->sp_at_call.symbol)
        return 0;
    const int64_t rise =
        (int64_t)sp.offset + (is_returning ? CALL_PUSHES : 0) - path->sp_at_call.offset;
    return rise % 16 || (is_returning && rise <= 0) ? DOUBT_UNTRUSTED : 0;
}

static void reach_return(struct flow_search *search, const struct flow_path *path,
                         const struct state *state, uint32_t more_doubt)
{
    if (is_from_entry(search)) {
        search->is_refuted |= !path->doubt && stack_rise(state, 0) != 0;
        search->has_returned |= stack_rise(state, 1) == 0;
        return;
    }
    offer(search, state_rule_at_start(state, &search->symbols),
          path->doubt + more_doubt + frame_doubt(path, state, true) +
              (state_may_alias(state) ? DOUBT_SUSPECT : 0));
}

/* Whether a function and all that it calls run straight to their returns. Then it surely returns,
 * and gcc calls it without aligning the stack. */
static bool is_self_contained(const struct span *code, uint64_t address)
{
    uint64_t callers[CALLEE_DEPTH];
    uint32_t depth = 0;
    struct effect effect;
    for (int i = 0; i < CALLEE_LENGTH && effect_at(code, address, &effect); i++) {
        address += effect.length;
        if (effect.flow == FLOW_RETURN) {
            if (!depth)
                return true;
            address = callers[--depth];
        } else if (effect.flow == FLOW_CALL && depth < CALLEE_DEPTH) {
            callers[depth++] = address;
            address = effect.target;
        } else if (effect.flow == FLOW_JUMP) {
            address = effect.target;
        } else if (effect.flow != FLOW_NEXT && effect.flow != FLOW_BRANCH) {
            return false;
        }
    }
    return false;
}

/* A true entry has prepared for its calls; a block in the middle of a function has not. */
static bool is_ready_to_call(const struct state *state)
{
    if (CALL_PUSHES)
        return (stack_rise(state, CALL_PUSHES) - CALL_PUSHES) % 16 == 0;
    return state_rule_here(state).return_address.mode == LOCATION_MEMORY;
}

/* Of several calls, the one with the fewest arguments on the stack shows the body best. */
static void note_body(struct flow_search *search, const struct flow_path *path,
                      const struct state *state, uint32_t source)
{
    const bool is_better =
        source > search->body_source || (source == BODY_AT_CALL && source == search->body_source &&
                                         stack_rise(state, 0) > stack_rise(&search->body, 0));
    if (is_better && path->doubt < DOUBT_UNSEEN_JUMP) {
        search->body = *state;
        search->body_source = source;
    }
}

/* `callee` is 0 if unknown. */
static void pass_call(struct flow_search *search, struct flow_path path, const struct state *state,
                      uint64_t callee, uint64_t next)
{
    const bool is_odd = is_from_entry(search) && !is_ready_to_call(state);
    const bool is_contained = CALL_PUSHES != 0 && callee && (is_odd || search->checks_callees) &&
                              is_self_contained(search->code, callee);
    if (is_odd && !is_contained) {
        search->is_refuted |= !path.doubt;
        path.doubt += DOUBT_UNTRUSTED;
    }
    if (is_from_entry(search)) {
        if (!is_odd)
            note_body(search, &path, state, BODY_AT_CALL);
        if (search->goal_follows_call && next == search->goal)
            offer(search, state_rule_here(state), path.doubt);
    }
    struct effect following;
    if (!decode(search, next, &following))
        return;
    if (!is_contained) {
        path.doubt += frame_doubt(&path, state, false);
        path.doubt += following.is_padding || following.is_entry_mark ? DOUBT_SUSPECT : DOUBT_CALL;
        const struct value sp = state->reg[REGISTER_SP];
        if (!path.has_called || sp.symbol != path.sp_at_call.symbol ||
            sp.offset > path.sp_at_call.offset)
            path.sp_at_call = sp;
        path.has_called = true;
    }
    queue(search, path, state, next, 0);
}

static void pass_indirect_jump(struct flow_search *search, const struct flow_path *path,
                               const struct state *state, const struct effect *jump, uint64_t next)
{
    if (is_from_entry(search)) {
        const bool stays = jump->is_switch || stack_rise(state, -1) != 0;

        note_body(search, path, state, stays ? BODY_AT_SWITCH : BODY_AT_JUMP);
    } else if (!jump->is_switch && state_has_left_frame(state)) {
        reach_return(search, path, state, DOUBT_TAIL_CALL);
    } else { /* most likely a case comes next */
        reach_return(search, path, state,
                     jump->is_switch ? 2 * DOUBT_UNTRUSTED : 2 * DOUBT_SUSPECT);
        queue(search, *path, state, next, jump->is_switch ? DOUBT_SUSPECT : 3 * DOUBT_SUSPECT);
    }
}

static void pass_jump(struct flow_search *search, const struct flow_path *path,
                      const struct state *state, uint64_t target, uint64_t next)
{
    /* Cold parts of unrelated functions lie side by side, and many end in calls that never return.
     */
    const bool may_have_strayed = path->has_called && !is_from_entry(search) &&
                                  target - next + NEAR_JUMP > 2 * NEAR_JUMP &&
                                  !state_has_left_frame(state);
    queue(search, *path, state, target, may_have_strayed ? DOUBT_SUSPECT : 0);
}

/* A function must make a frame before it uses the registers that are its caller's, and seldom
 * writes to its caller's frame. */
static bool presumes_frame(const struct state *state, const struct effect *effect)
{
    const uint32_t callers = CALLEE_SAVED & ~REGISTER_BIT(REGISTER_SP);
    if (stack_rise(state, -1) != 0 || state->slot_count)
        return false;
    for (const struct move *move = effect->moves; move < effect->moves + effect->move_count; move++)
        if (move->kind == MOVE_STORE && move->base == REGISTER_SP && move->offset >= 0)
            return true;
    return effect->used & callers;
}

/* Follows one basic block, and queues its successors. */
static void follow(struct flow_search *search, struct flow_path path)
{
    struct state state = search->states[path.state];
    struct effect effect = {.flow = FLOW_NEXT};
    uint64_t next = path.address;
    while (effect.flow == FLOW_NEXT) {
        if (next == search->goal && !search->goal_follows_call)
            offer(search, state_rule_here(&state), path.doubt);
        if (!decode(search, next, &effect))
            return;
        if (is_from_entry(search) && !path.doubt && presumes_frame(&state, &effect)) {
            search->is_refuted = true;
            return;
        }
        state_apply(&state, &search->symbols, &effect);
        next += effect.length;
        if (is_from_entry(search) && stack_rise(&state, 0) > 0) {
            search->is_refuted |= path.doubt < DOUBT_UNSEEN_JUMP && !search->has_returned;
            return;
        }
    }
    switch (effect.flow) {
    case FLOW_CALL:
        pass_call(search, path, &state, effect.target, next);
        break;
    case FLOW_RETURN:
    case FLOW_LINKED_JUMP:
        reach_return(search, &path, &state, 0);
        break;
    case FLOW_INDIRECT_JUMP:
        pass_indirect_jump(search, &path, &state, &effect, next);
        break;
    case FLOW_JUMP:
        pass_jump(search, &path, &state, effect.target, next);
        break;
    case FLOW_BRANCH:
        pass_jump(search, &path, &state, effect.target, next);
        queue(search, path, &state, next, 0);
        break;
    default:
        break;
    }
}

static void run(struct flow_search *search, uint32_t most_doubt)
{
    while (search->pending_count && search->budget && !search->is_refuted) {
        const struct flow_path path = take_least_doubtful(search);
        /* An entry is believed once it has led to a return, or nothing is left to refute it. */
        const bool may_refute =
            is_from_entry(search) && !search->has_returned && path.doubt < DOUBT_UNSEEN_JUMP;
        if ((path.doubt >= search->best.doubt && !may_refute) || path.doubt > most_doubt)
            return;
        if (visit(search, path.address))
            follow(search, path);
    }
}

static void begin(struct flow_search *search, struct state *state, uint64_t goal,
                  bool goal_follows_call)
{
    __builtin_memset(search->visited, 0, sizeof search->visited);
    __builtin_memset(search->state_users, 0, sizeof search->state_users);
    search->pending_count = search->visited_count = 0;
    search->best = (struct finding){.doubt = DOUBT_NO_RULE};
    search->goal = goal;
    search->goal_follows_call = goal_follows_call;
    search->is_refuted = search->has_returned = search->checks_callees = false;
    search->body_source = BODY_UNKNOWN;
    state_init(state, &search->symbols, goal != 0);
}

static void search_returns(struct flow_search *search, uint64_t pc, bool is_return_address,
                           uint32_t most_doubt, bool checks_callees)
{
    struct state state;
    begin(search, &state, 0, false);
    search->checks_callees = checks_callees;
    if (is_return_address) {
        state_apply(&state, &search->symbols, &(struct effect){.flow = FLOW_CALL});
        pass_call(search, (struct flow_path){0}, &state, direct_callee(search->code, pc), pc);
    } else {
        queue(search, (struct flow_path){0}, &state, pc, 0);
    }
    run(search, most_doubt);
}

void flow_to_return(struct flow_search *search, uint64_t pc, bool is_return_address,
                    uint32_t most_doubt)
{
    const uint32_t budget = search->budget;
    search_returns(search, pc, is_return_address, most_doubt, false);
    /* Reading callees is costly, and matters only if the stack seemed out of line at a call. */
    if (search->best.doubt >= DOUBT_UNTRUSTED && search->best.doubt < DOUBT_NO_RULE) {
        search->budget = budget;
        search_returns(search, pc, is_return_address, most_doubt, true);
    }
}

bool flow_from_entry(struct flow_search *search, uint64_t entry, uint64_t pc,
                     bool is_return_address)
{
    struct state state;
    begin(search, &state, pc, is_return_address);
    queue(search, (struct flow_path){0}, &state, entry, 0);
    run(search, DOUBT_UNTRUSTED - 1);
    return !search->is_refuted;
}

static uint64_t last_block_before(const struct flow_search *search, uint64_t address)
{
    uint32_t last = 0;
    for (uint32_t i = 0; i < VISITED_SIZE; i++)
        if (search->visited[i] > last && search->visited[i] <= address - search->code->address + 1)
            last = search->visited[i];
    return search->code->address + last - 1;
}

bool flow_came_near(const struct flow_search *search, uint64_t address)
{
    return address - last_block_before(search, address) < LONG_BLOCK;
}

void flow_assume_block(struct flow_search *search, uint64_t address)
{
    uint64_t at = last_block_before(search, address), start = 0;
    if (search->body_source == BODY_UNKNOWN || address - at > LONGEST_GAP)
        return;
    for (struct effect effect; at < address && decode(search, at, &effect);) {
        at += effect.length;
        if (at <= address && !effect_falls_through(&effect))
            start = at;
    }
    /* What led here by a doubtful path is worth less than what follows. */
    __builtin_memset(search->state_users, 0, sizeof search->state_users);
    search->pending_count = 0;
    const bool has_frame = stack_rise(&search->body, -1) != 0;
    queue(search, (struct flow_path){0}, &search->body, start,
          DOUBT_UNSEEN_JUMP + (has_frame ? 0 : DOUBT_SUSPECT));
    run(search, DOUBT_UNTRUSTED - 1);
}
