#include "tests/unit/unwind_survey.h"

#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "common/unwind/table_rule.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_WORDS = 40, STACK_REACH = 1 << 28 };

/* The caller that every simulated function has. */
static const uint64_t true_sp = 0x7000000000, true_pc = 0x111110, true_fp = 0x2222200000,
                      true_base = 0x3333300000;

struct machine {
    struct walk_target target; /* first, so that each converts to the other */
    struct registers registers;
    struct word {
        uint64_t address, value;
    } words[MAX_WORDS];
    uint32_t word_count;
};

struct survey {
    const struct code_object *library;
    const struct span *text;
    uint8_t *visited;                /* for each byte of the text */
    GArray *pending, *jumps, *calls; /* of machines; the last two within one function */
    uint32_t stride;
    bool is_verbose;
    struct survey_score *scores;
};

static uint64_t junk(void)
{
    static uint64_t count;
    return mix64(++count) | UINT64_C(1) << 62;
}

static uint64_t load(const struct machine *machine, uint64_t address)
{
    for (uint32_t i = 0; i < machine->word_count; i++)
        if (machine->words[i].address == address)
            return machine->words[i].value;
    return mix64(address) | UINT64_C(1) << 62;
}

static bool read_word(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    *(uint64_t *)out = load((const struct machine *)target, address);
    return size == sizeof(uint64_t);
}

static void forget(struct machine *machine, uint64_t low, uint64_t high)
{
    for (uint32_t i = machine->word_count; i--;)
        if (machine->words[i].address >= low && machine->words[i].address < high)
            machine->words[i] = machine->words[--machine->word_count];
}

static void store(struct machine *machine, uint64_t address, uint64_t value)
{
    forget(machine, address, address + 1);
    if (true_sp - address < STACK_REACH && value < UINT64_C(1) << 62 &&
        machine->word_count < MAX_WORDS)
        machine->words[machine->word_count++] = (struct word){address, value};
}

static void execute(struct machine *machine, const struct effect *effect)
{
    uint64_t *reg = machine->registers.value;
    const uint64_t sp = reg[REGISTER_SP];
    for (const struct move *move = effect->moves; move < effect->moves + effect->move_count;
         move++) {
        const uint64_t offset = (uint64_t)move->offset, sum = reg[move->base] + offset;
        if (move->kind == MOVE_STORE)
            store(machine, sum, reg[move->reg]);
        else if (move->kind == MOVE_LOAD)
            reg[move->reg] = load(machine, sum);
        else if (move->kind == MOVE_ADD_REGISTER)
            reg[move->reg] += reg[move->base] * offset;
        else
            reg[move->reg] = move->kind == MOVE_ADD ? sum : offset;
    }
    const bool is_call = effect->flow == FLOW_CALL;
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        if ((is_call ? ~(uint32_t)CALLEE_SAVED : effect->clobbered) & REGISTER_BIT(i))
            reg[i] = junk();
    if (true_sp - reg[REGISTER_SP] >= STACK_REACH) /* resized or realigned */
        reg[REGISTER_SP] = sp - 4096 - junk() % 256 * 16;
    if (is_call)
        forget(machine, 0, sp);
    machine->registers.pc += effect->length;
}

static void place(struct machine *machine, struct location location, uint64_t value)
{
    if (location.mode == LOCATION_UNKNOWN)
        return;
    const uint64_t offset = (uint64_t)(int64_t)location.offset;
    if (location.base == BASE_CFA)
        store(machine, true_sp + offset, value);
    else if (location.mode == LOCATION_VALUE)
        machine->registers.value[location.base] = value - offset;
}

/* A machine that holds just what the rule says. At a function's entry, that is everything. */
static struct machine machine_from(const struct rule *rule, uint64_t pc)
{
    struct machine machine = {.target.read = read_word,
                              .registers = {.known = UINT32_MAX, .pc = pc}};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        machine.registers.value[i] = junk();
    machine.registers.value[REGISTER_SP] = true_sp - 0x10000;
    place(&machine, rule->cfa, true_sp);
    place(&machine, rule->return_address, true_pc);
    place(&machine, rule->fp, true_fp);
    place(&machine, rule->base, true_base);
    return machine;
}

static bool finds_caller(const struct rule *rule, struct machine *machine)
{
    struct registers caller = machine->registers;
    return (rule->kind == RULE_TABLE || rule->kind == RULE_ANALYSED) &&
           rule_apply(rule, &machine->target, &caller) && caller.pc == true_pc &&
           caller.value[REGISTER_SP] == true_sp && caller.value[REGISTER_FP] == true_fp &&
           caller.value[REGISTER_BASE] == true_base;
}

static void print_rule(const struct rule *rule)
{
    const struct location parts[] = {rule->cfa, rule->return_address, rule->fp, rule->base};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        printf(" %cr%d%+d", "?=*"[parts[i].mode], parts[i].base, parts[i].offset);
}

static void score(struct survey *survey, enum survey_group group, struct machine *machine,
                  const struct rule *expected)
{
    const uint64_t pc = machine->registers.pc, offset = pc - survey->library->start;
    if (mix64(offset) % survey->stride)
        return;
    const struct rule rule = code_rule(survey->text, pc, group == SURVEY_RETURN_ADDRESSES);
    const bool agrees = finds_caller(&rule, machine);
    survey->scores[group].tried++;
    survey->scores[group].agreed += agrees;
    if (!agrees && survey->is_verbose) {
        printf("# group %d at %" PRIx64 ": tables", group, offset);
        print_rule(expected);
        printf(", analysis");
        print_rule(&rule);
        printf("\n");
    }
}

static void score_return_address(struct survey *survey, struct machine machine,
                                 const struct rule *expected)
{
    machine.registers.known =
        REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_BASE);
    score(survey, SURVEY_RETURN_ADDRESSES, &machine, expected);
}

/* Runs on until the path ends or contradicts the tables, as after a call that never returns. */
static void run_path(struct survey *survey, struct machine machine, enum survey_group group)
{
    uint64_t *pc = &machine.registers.pc;
    struct frame_description function;
    if (!span_contains(survey->text, *pc) ||
        !eh_frame_find(&survey->library->index, &survey->library->frames, *pc, &function))
        return;
    struct effect effect;
    while (*pc < function.end && !survey->visited[*pc - survey->text->address] &&
           effect_at(survey->text, *pc, &effect)) {
        const struct rule expected = table_rule(&function, *pc);
        if (!finds_caller(&expected, &machine))
            return;
        survey->visited[*pc - survey->text->address] = true;
        if (!effect.is_padding)
            score(survey, group, &machine, &expected);
        execute(&machine, &effect);
        if (effect.flow == FLOW_CALL) {
            if (group == SURVEY_REACHABLE)
                score_return_address(survey, machine, &expected);
            g_array_append_val(survey->calls, machine);
        } else if (effect.flow == FLOW_INDIRECT_JUMP) {
            g_array_append_val(survey->jumps, machine);
        } else if (effect.flow == FLOW_BRANCH || effect.flow == FLOW_JUMP) {
            struct machine taken = machine;
            taken.registers.pc = effect.target;
            g_array_append_val(survey->pending, taken);
        }
        if (!effect_falls_through(&effect))
            return;
    }
}

static void explore(struct survey *survey, struct machine machine, enum survey_group group)
{
    run_path(survey, machine, group);
    while (survey->pending->len) {
        machine = g_array_index(survey->pending, struct machine, survey->pending->len - 1);
        g_array_set_size(survey->pending, survey->pending->len - 1);
        run_path(survey, machine, group);
    }
}

/* Advances to an instruction that no path has come to and that is not padding. */
static bool next_unvisited(const struct survey *survey, uint64_t *pc, uint64_t end)
{
    for (struct effect effect; *pc < end && effect_at(survey->text, *pc, &effect);
         *pc += effect.length)
        if (!effect.is_padding && !survey->visited[*pc - survey->text->address])
            return true;
    return false;
}

static void skip_instruction(const struct survey *survey, uint64_t *pc)
{
    struct effect effect;
    *pc += effect_at(survey->text, *pc, &effect) ? effect.length : 1;
}

/* Takes what is left of a function for the targets of those `sources` that the tables allow. */
static void explore_from(struct survey *survey, const struct frame_description *function,
                         const GArray *sources, enum survey_group group)
{
    for (uint64_t pc = function->start; next_unvisited(survey, &pc, function->end);
         skip_instruction(survey, &pc))
        for (guint i = 0; i < sources->len && !survey->visited[pc - survey->text->address]; i++) {
            struct machine machine = g_array_index(sources, struct machine, i);
            machine.registers.pc = pc;
            explore(survey, machine, group);
        }
}

static void survey_function(struct survey *survey, const struct frame_description *function)
{
    const struct rule rule = table_rule(function, function->start);
    if (rule.kind != RULE_TABLE || rule.cfa.base != REGISTER_SP || rule.cfa.offset != CALL_PUSHES)
        return; /* a part of some other function */
    g_array_set_size(survey->jumps, 0);
    g_array_set_size(survey->calls, 0);
    explore(survey, machine_from(&rule, function->start), SURVEY_REACHABLE);
    explore_from(survey, function, survey->jumps, SURVEY_REACHABLE);
    explore_from(survey, function, survey->calls, SURVEY_OTHER);
}

static void survey_remainder(struct survey *survey, const struct frame_description *function)
{
    for (uint64_t pc = function->start; next_unvisited(survey, &pc, function->end);
         skip_instruction(survey, &pc)) {
        const struct rule rule = table_rule(function, pc);
        if (rule.kind == RULE_TABLE)
            explore(survey, machine_from(&rule, pc), SURVEY_OTHER);
    }
}

static void for_each_function(struct survey *survey,
                              void (*visit)(struct survey *, const struct frame_description *))
{
    uint64_t position = survey->library->index.frames_address;
    for (struct frame_description next; eh_frame_next(&survey->library->frames, &position, &next);)
        if (span_contains(survey->text, next.start))
            visit(survey, &next);
}

void survey_library(const struct code_object *library, uint32_t stride, bool is_verbose,
                    struct survey_score scores[SURVEY_GROUPS])
{
    const struct span *text = &library->segments[__builtin_ctz(library->executable_segments)];
    uint8_t *visited = g_malloc0(text->size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct machine));
    g_autoptr(GArray) jumps = g_array_new(false, false, sizeof(struct machine));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct machine));
    struct survey survey = {library, text,   visited,    pending, jumps,
                            calls,   stride, is_verbose, scores};
    for_each_function(&survey, survey_function);
    for_each_function(&survey, survey_remainder);
    g_free(visited);
}
