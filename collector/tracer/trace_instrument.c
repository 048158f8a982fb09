/* Adds the code that fills trace_run to a superblock, and makes its shape. */
#include "collector/tracer/ir.h"
#include "collector/tracer/output.h"
#include "collector/tracer/selection.h"
#include "collector/tracer/trace_encoder.h"

/* An address as a temporary, or IRTemp_INVALID, plus a constant. */
struct sum {
    IRTemp base;
    uint64_t offset;
};

static VgHashTable *shapes;

/* The superblock under translation. */
static struct {
    bool is_traced;
    IRExpr *shape_pointer; /* set at the end, when the shape's size is known */
    Addr address;
    uint32_t step_count, site_count, code_size;
    uint32_t last_slot, next_slot;
    uint32_t stored_progress;

    /* Of the current instruction. */
    int first_statement;
    uint32_t first_site;
    bool swaps, has_one_operand;
    bool can_grow; /* the last site, by an access in its direction that starts at `end` */
    struct sum end;

    struct shape_step steps[TRACE_MOST_INSTRUCTIONS];
    struct shape_site sites[TRACE_MOST_SITES];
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
    draft.next_slot = draft.stored_progress = 0;
}

/* Whether it is one of x86's string instructions. */
static bool is_string_instruction(const uint8_t *code, uint32_t length, bool *is_repeated)
{
    *is_repeated = false;
#ifdef VGA_amd64
    bool has_prefix = false;
    for (uint32_t i = 0; i + 1 < length; i++) {
        const bool is_rep = code[i] == 0xf2 || code[i] == 0xf3;
        const bool is_segment = (code[i] & 0xe7) == 0x26, is_rex = (code[i] & 0xf0) == 0x40;
        if (!is_rep && !is_segment && !is_rex && (code[i] & 0xfc) != 0x64)
            return false;
        has_prefix |= is_rep;
    }
    const uint8_t opcode = code[length - 1];
    const bool is_string = opcode >= 0xa4 && opcode <= 0xaf && (opcode & 0xfe) != 0xa8;
    *is_repeated = is_string && has_prefix;
    return is_string;
#else
    (void)code;
    (void)length;
    return false;
#endif
}

void trace_instruction(struct translation *translation)
{
    const uint32_t length = translation->length;
    if (!draft.is_traced || !length) /* VEX could not decode it */
        return;
    if (!draft.step_count) {
        draft.address = translation->instruction;
        draft.shape_pointer = ir_word(0);
        IR_CALL(translation->out, NULL, trace_begin_run, mkIRExprVec_1(draft.shape_pointer));
    }
    tl_assert(translation->instruction == draft.address + draft.code_size);
    tl_assert(draft.step_count < TRACE_MOST_INSTRUCTIONS && length <= TRACE_LONGEST_INSTRUCTION);
    const uint8_t *code =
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
    draft.has_one_operand = !is_string_instruction(code, length, &step->is_repeated);
    draft.swaps = draft.can_grow = false;
}

static void store_progress(IRSB *out, uint32_t progress)
{
    if (progress != draft.stored_progress)
        ir_store(out, ir_pointer(&trace_run.progress), IRExpr_Const(IRConst_U32(progress)));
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
           (target && target->Ico.U64 == next ? PROGRESS_FALLS_THROUGH : 0);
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

/* VEX reads some vector operands a lane at a time. Those lanes are one access, so they share a
 * site. Returns where the access's data goes. */
static uint8_t *find_place(const struct translation *translation, const struct access *access)
{
    const struct sum start = sum_of(translation, access->address);
    if (!draft.can_grow || access->guard || start.base != draft.end.base ||
        start.offset != draft.end.offset ||
        draft.sites[draft.site_count - 1].is_write != access->is_write) {
        tl_assert(draft.site_count < TRACE_MOST_SITES);
        draft.sites[draft.site_count++] = (struct shape_site){.is_write = access->is_write};
        draft.steps[draft.step_count - 1].end_site = (uint16_t)draft.site_count;
        draft.last_slot = draft.next_slot;
        ir_store(translation->out, ir_pointer(&trace_run.slots[draft.last_slot]),
                 access->guard ? ir_let(translation->out, IRExpr_ITE(access->guard, access->address,
                                                                     ir_word(NO_ACCESS)))
                               : access->address);
    }
    struct shape_site *site = &draft.sites[draft.site_count - 1];
    uint8_t *place = (uint8_t *)&trace_run.slots[draft.last_slot + 1] + site->size;
    site->size = (uint16_t)(site->size + access->size);
    draft.next_slot = draft.last_slot + slot_words(site->size);
    tl_assert(site->size <= TRACE_LONGEST_ACCESS && draft.next_slot < SLOT_WORDS);
    draft.can_grow = draft.has_one_operand && !access->guard;
    draft.end = (struct sum){start.base, start.offset + access->size};
    return place;
}

/* The encoder reads whole words, and would have to wait for a narrower store. What a wider one
 * spills is overwritten by the next part, or ignored. */
static void store_data(IRSB *out, uint8_t *place, IRExpr *data)
{
    const IRType type = typeOfIRExpr(out->tyenv, data);
    const IROp widen = type == Ity_I8    ? Iop_8Uto64
                       : type == Ity_I16 ? Iop_16Uto64
                       : type == Ity_I32 ? Iop_32Uto64
                                         : Iop_INVALID;
    ir_store(out, ir_pointer(place), widen == Iop_INVALID ? data : ir_unary(out, widen, data));
}

static void copy_data(void *place, const void *address, UWord size)
{
    VG_(memcpy)(place, address, size);
}

void trace_access(struct translation *translation, const struct access *access)
{
    if (!draft.step_count)
        return;
    uint8_t *place = find_place(translation, access);
    if (access->data)
        store_data(translation->out, place, access->data);
    else
        IR_CALL(translation->out, access->guard, copy_data,
                mkIRExprVec_3(ir_pointer(place), access->address, ir_word(access->size)));
    if (access->data_high)
        store_data(translation->out, place + access->size / 2, access->data_high);
}

static struct trace_shape *shape_from_draft(Addr key)
{
    const size_t sites_size = draft.site_count * sizeof *draft.sites,
                 steps_size = draft.step_count * sizeof *draft.steps;
    struct trace_shape *shape =
        VG_(malloc)("trace.shape", sizeof *shape + sites_size + steps_size + draft.code_size);
    *shape = (struct trace_shape){.node.key = key,
                                  .whole = progress_of(draft.step_count, draft.site_count),
                                  .is_plain = !draft.steps[draft.step_count - 1].is_repeated,
                                  .address = draft.address,
                                  .time = output_now()};
    VG_(memcpy)(shape->sites, draft.sites, sites_size);
    shape->steps = VG_(memcpy)(shape->sites + draft.site_count, draft.steps, steps_size);
    shape->code = VG_(memcpy)(shape->steps + draft.step_count, draft.code, draft.code_size);
    for (uint32_t i = 0; i < draft.step_count; i++)
        shape->is_plain &= draft.steps[i].is_selected;
    return shape;
}

void trace_end_block(struct translation *translation)
{
    if (!draft.step_count)
        return;
    const IRSB *in = translation->in;
    store_progress(translation->out, progress_on_leaving(in->jumpkind, in->next->tag == Iex_Const
                                                                           ? in->next->Iex.Const.con
                                                                           : NULL));
    struct trace_shape *shape = shape_from_draft(translation->key);
    draft.shape_pointer->Iex.Const.con->Ico.U64 = (uintptr_t)shape;
    shapes = shapes ? shapes : VG_(HT_construct)("trace.shapes");
    VG_(HT_add_node)(shapes, shape);
}

void trace_discard(Addr key)
{
    struct trace_shape *shape = shapes ? VG_(HT_remove)(shapes, key) : NULL;
    if (!shape)
        return;
    trace_settle();
    trace_forget_shape(shape);
    VG_(free)(shape);
}
