/* Adds the code that fills trace_log to a superblock, and makes its shape. */
#include "collector/tracer/accesses.h"
#include "collector/tracer/ir.h"
#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"
#include "collector/tracer/selection.h"
#include "collector/tracer/trace/encoder.h"

/* An address as a temporary, or IRTemp_INVALID, plus a constant. */
struct sum {
    IRTemp base;
    uint64_t offset;
};

/* The superblock under translation. */
static struct {
    bool is_traced;
    IRExpr *run, *words; /* its places in the log */
    /* Constants that are set at the end, when the shape's size is known. */
    IRExpr *shape_pointer, *words_size, *site_pointers[MOST_SITES];
    Addr address;
    uint32_t step_count, site_count, code_size;
    uint32_t last_access; /* its first site */
    uint32_t stored_progress;

    /* Of the current instruction. */
    int first_statement;
    uint32_t first_site;
    bool swaps, has_one_operand;
    bool can_grow; /* the last access, by one in its direction that starts at `end` */
    struct sum end;

    struct shape_step steps[TRACE_MOST_INSTRUCTIONS];
    struct shape_access accesses[MOST_SITES];
    uint8_t code[TRACE_MOST_INSTRUCTIONS * TRACE_LONGEST_INSTRUCTION];
} draft;

static bool may_be_selected(const IRSB *in)
{
    if (!trace_selection || selection_has_data(trace_selection) ||
        selection_has_callees(trace_selection))
        return true;
    for (int i = 0; i < in->stmts_used; i++)
        if (in->stmts[i]->tag == Ist_IMark &&
            selection_holds_code(trace_selection, in->stmts[i]->Ist.IMark.addr))
            return true;
    return false;
}

void trace_begin_block(struct translation *translation)
{
    draft.is_traced = trace_is_open() && may_be_selected(translation->in);
    draft.step_count = draft.site_count = draft.code_size = 0;
    draft.stored_progress = UINT32_MAX;
}

/* Whether it is one of x86's string instructions. */
static bool is_string_instruction(const struct translation *translation, bool *is_repeated)
{
    const struct cursor code = x86_opcode(translation);
    const uint8_t opcode = cursor_left(&code) == 1 ? *code.at : 0;
    const bool is_string = IS_X86 && opcode >= 0xa4 && opcode <= 0xaf && (opcode & 0xfe) != 0xa8;
    *is_repeated = false;
    for (const uint8_t *prefix = (const uint8_t *)translation->instruction; prefix < code.at;
         prefix++)
        *is_repeated |= is_string && (*prefix == 0xf2 || *prefix == 0xf3);
    return is_string;
}

static IRExpr *plus(IRSB *out, IRExpr *address, uint64_t offset)
{
    return offset ? ir_binary(out, Iop_Add64, address, ir_word(offset)) : address;
}

static IRExpr *has_reached(IRSB *out, const void *cursor, const void *end)
{
    return ir_binary(out, Iop_CmpLE64U, ir_pointer(end), ir_load_word(out, ir_pointer(cursor)));
}

static void take_room(IRSB *out)
{
    IRExpr *is_full =
        ir_binary(out, Iop_Or1, has_reached(out, &trace_log.next_run, trace_log.runs + LOG_RUNS),
                  has_reached(out, &trace_log.next_word, trace_log.words + LOG_WORDS));
    IR_CALL(out, is_full, trace_settle, mkIRExprVec_0());
    draft.run = ir_load_word(out, ir_pointer(&trace_log.next_run));
    draft.words = ir_load_word(out, ir_pointer(&trace_log.next_word));
    draft.shape_pointer = ir_word(0);
    draft.words_size = ir_word(0);
    ir_store(out, ir_pointer(&trace_log.next_run), plus(out, draft.run, sizeof(struct logged_run)));
    ir_store(out, ir_pointer(&trace_log.next_word),
             ir_binary(out, Iop_Add64, draft.words, draft.words_size));
    ir_store(out, draft.run, draft.shape_pointer);
    IRExpr *depth = ir_load_word(out, plus(out, ir_load_word(out, ir_pointer(&top_frame)),
                                           offsetof(struct guest_frame, mode_word)));
    if (trace_selection && selection_has_callees(trace_selection))
        depth = ir_binary(out, Iop_Or64, depth,
                          ir_binary(out, Iop_Mul64, ir_word(IN_SELECTED_CALL),
                                    ir_load_word(out, ir_pointer(&is_in_selected_call))));
    ir_store(out, plus(out, draft.run, offsetof(struct logged_run, depth)),
             ir_unary(out, Iop_64to32, depth));
}

void trace_instruction(struct translation *translation)
{
    const uint32_t length = translation->length;
    if (!draft.is_traced || !length) /* VEX could not decode it */
        return;
    if (!draft.step_count) {
        draft.address = translation->instruction;
        take_room(translation->out);
    }
    tl_assert(translation->instruction == draft.address + draft.code_size);
    tl_assert(draft.step_count < TRACE_MOST_INSTRUCTIONS && length <= TRACE_LONGEST_INSTRUCTION);
    VG_(memcpy)(draft.code + draft.code_size, (const void *)translation->instruction, length);
    struct shape_step *step = &draft.steps[draft.step_count++];
    *step = (struct shape_step){
        .end_site = (uint16_t)draft.site_count,
        .length = (uint8_t)length,
        .is_selected =
            !trace_selection || selection_holds_code(trace_selection, translation->instruction)};
    draft.code_size += length;
    draft.first_statement = translation->index;
    draft.first_site = draft.site_count;
    draft.has_one_operand = !is_string_instruction(translation, &step->is_repeated);
    draft.swaps = draft.can_grow = false;
}

static void store_progress(IRSB *out, uint32_t progress)
{
    if (progress != draft.stored_progress)
        ir_store(out, plus(out, draft.run, offsetof(struct logged_run, progress)),
                 IRExpr_Const(IRConst_U32(progress)));
    draft.stored_progress = progress;
}

static uint32_t progress_before_instruction(void)
{
    return progress_of(draft.step_count - 1, draft.first_site);
}

static bool may_fault(const IRStmt *statement)
{
    if (statement->tag != Ist_WrTmp)
        return statement->tag == Ist_Store || statement->tag == Ist_StoreG ||
               statement->tag == Ist_LoadG || statement->tag == Ist_CAS ||
               statement->tag == Ist_LLSC || statement->tag == Ist_Dirty;
    const IRExpr *value = statement->Ist.WrTmp.data;
    return value->tag == Iex_Load ||
           (value->tag == Iex_Binop && value->Iex.Binop.op >= Iop_DivU32 &&
            value->Iex.Binop.op <= Iop_ModS128);
}

void trace_before_statement(struct translation *translation, const IRStmt *statement)
{
    if (draft.step_count && may_fault(statement))
        store_progress(translation->out, progress_before_instruction());
    draft.swaps |= statement->tag == Ist_CAS;
}

/* VEX goes back to an atomic instruction whose compare-and-swap failed, and to one that it finds to
 * be illegal or misaligned, to raise the signal there. Neither has happened. */
static uint32_t progress_on_leaving(IRJumpKind kind, const IRConst *target)
{
    const Addr next = draft.address + draft.code_size;
    const Addr start = next - draft.steps[draft.step_count - 1].length;
    const bool raises = kind == Ijk_SigILL || kind == Ijk_SigSEGV || kind == Ijk_SigBUS ||
                        kind == Ijk_NoDecode || kind == Ijk_EmFail;
    if (target && target->Ico.U64 == start && (raises || draft.swaps))
        return progress_before_instruction();
    return progress_of(draft.step_count, draft.site_count) |
           (target && target->Ico.U64 == next ? RUN_FALLS_THROUGH : 0);
}

void trace_side_exit(struct translation *translation, const IRStmt *exit)
{
    if (draft.step_count)
        store_progress(translation->out,
                       progress_on_leaving(exit->Ist.Exit.jk, exit->Ist.Exit.dst));
    draft.can_grow = false;
}

/* Follows an address back through the additions of the current instruction. */
static struct sum sum_of(const struct translation *translation, const IRExpr *address)
{
    uint64_t offset = 0;
    for (int i = translation->index; i > draft.first_statement && address->tag == Iex_RdTmp; i--) {
        const IRStmt *statement = translation->in->stmts[i];
        if (statement->tag != Ist_WrTmp || statement->Ist.WrTmp.tmp != address->Iex.RdTmp.tmp)
            continue;
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (isIRAtom(value)) {
            address = value;
        } else if (value->tag == Iex_Binop && value->Iex.Binop.op == Iop_Add64 &&
                   value->Iex.Binop.arg2->tag == Iex_Const) {
            offset += value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
            address = value->Iex.Binop.arg1;
        }
    }
    return address->tag == Iex_RdTmp
               ? (struct sum){address->Iex.RdTmp.tmp, offset}
               : (struct sum){IRTemp_INVALID, offset + address->Iex.Const.con->Ico.U64};
}

static void add_site(IRSB *out, const struct access *access, uint64_t offset)
{
    tl_assert(draft.site_count + 1 < MOST_SITES);
    const uint32_t site = draft.site_count++;
    draft.accesses[site] = (struct shape_access){.is_write = access->is_write};
    draft.steps[draft.step_count - 1].end_site = (uint16_t)draft.site_count;
    draft.site_pointers[site] = ir_word(0);
    IRExpr *address = plus(out, access->address, offset);
    const size_t words = offsetof(struct trace_log, words);
    ir_store(out, plus(out, draft.words, offsetof(struct trace_log, addresses[site]) - words),
             access->guard ? ir_let(out, IRExpr_ITE(access->guard, address, ir_word(NO_ACCESS)))
                           : address);
    ir_store(out, plus(out, draft.words, offsetof(struct trace_log, sites[site]) - words),
             draft.site_pointers[site]);
}

/* VEX reads some vector operands a lane at a time; those lanes are one access. Returns how far from
 * draft.words the data goes. */
static uint32_t find_place(const struct translation *translation, const struct access *access)
{
    const struct sum start = sum_of(translation, access->address);
    if (!draft.can_grow || access->guard || start.base != draft.end.base ||
        start.offset != draft.end.offset ||
        draft.accesses[draft.last_access].is_write != access->is_write) {
        draft.last_access = draft.site_count;
        add_site(translation->out, access, 0);
    }
    struct shape_access *whole = &draft.accesses[draft.last_access];
    const uint32_t place = 8 * draft.last_access + whole->size;
    while (8 * draft.site_count < place + access->size)
        add_site(translation->out, access, 8 * draft.site_count - place);
    whole->size = (uint16_t)(whole->size + access->size);
    tl_assert(whole->size <= TRACE_LONGEST_ACCESS);
    draft.can_grow = draft.has_one_operand && !access->guard;
    draft.end = (struct sum){start.base, start.offset + access->size};
    return place;
}

static void copy_data(void *place, const void *address, UWord size)
{
    VG_(memcpy)(place, address, size);
}

void trace_access(struct translation *translation, const struct access *access)
{
    if (!draft.step_count)
        return;
    IRSB *out = translation->out;
    IRExpr *place = plus(out, draft.words, find_place(translation, access));
    if (access->data)
        ir_store(out, place, access->data);
    else
        IR_CALL(out, access->guard, copy_data,
                mkIRExprVec_3(place, access->address, ir_word(access->size)));
    if (access->data_high)
        ir_store(out, plus(out, place, access->size / 2), access->data_high);
}

static struct trace_shape *shape_from_draft(void)
{
    struct trace_shape *shape =
        allocate_for_good(sizeof *shape + draft.site_count * sizeof *shape->sites);
    *shape = (struct trace_shape){
        .whole = progress_of(draft.step_count, draft.site_count),
        .address = draft.address,
        .time = output_now(),
        .steps = copy_for_good(draft.steps, draft.step_count * sizeof *draft.steps),
        .accesses = copy_for_good(draft.accesses, draft.site_count * sizeof *draft.accesses),
        .code = copy_for_good(draft.code, draft.code_size)};
    bool is_plain = !draft.steps[draft.step_count - 1].is_repeated;
    for (uint32_t i = 0; i < draft.step_count; i++) {
        is_plain &= draft.steps[i].is_selected;
        shape->has_selected |= draft.steps[i].is_selected;
    }
    shape->plain = is_plain ? shape->whole : UINT32_MAX;
    return shape;
}

static void set_constant(IRExpr *constant, uint64_t value)
{
    constant->Iex.Const.con->Ico.U64 = value;
}

void trace_end_block(struct translation *translation)
{
    if (!draft.step_count)
        return;
    const IRSB *in = translation->in;
    store_progress(translation->out, progress_on_leaving(in->jumpkind, in->next->tag == Iex_Const
                                                                           ? in->next->Iex.Const.con
                                                                           : NULL));
    const struct trace_shape *shape = shape_from_draft();
    set_constant(draft.shape_pointer, (uintptr_t)shape);
    set_constant(draft.words_size, draft.site_count * sizeof *trace_log.words);
    for (uint32_t i = 0; i < draft.site_count; i++)
        set_constant(draft.site_pointers[i], (uintptr_t)&shape->sites[i]);
}
