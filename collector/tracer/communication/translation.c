#include "collector/tracer/communication/translation.h"

#include "collector/tracer/communication/access.h"
#include "collector/tracer/ir.h"
#include "collector/tracer/machine.h"

enum {
    LARGEST_FRAME = 1 << 30,
    REGISTER_SIZE = 8,
    REGISTERS = sizeof(VexGuestArchState) / REGISTER_SIZE,
};

/* Where x86-64 has the value that -fstack-protector copies into each frame. */
#ifdef VGA_amd64
enum { CANARY_BASE = STATE_OFFSET(FS_CONST), CANARY_OFFSET = 0x28 };
#else
enum { CANARY_BASE = -1, CANARY_OFFSET = 0 };
#endif

/* What is known of a value. The last two kinds come from the stack pointer. */
struct origin {
    enum { UNKNOWN, CONSTANT, IN_THREAD_BLOCK, AT_DISTANCE, COMPUTED } kind;
    /* From 0; from the thread pointer; or from where the stack pointer stood at the start of the
     * block, or after it was last set to something else. */
    int64_t distance;
};

static struct block {
    struct origin *of_temporary, of_register[REGISTERS];
    IRExpr *unmarked_end; /* where the stack pointer was before it was lowered, or NULL */
    Addr last_instruction;
} block;

void comm_begin_block(struct translation *translation)
{
    const IRSB *in = translation->in;
    VG_(free)(block.of_temporary);
    block = (struct block){
        .of_temporary =
            VG_(calloc)("comm.origins", (size_t)in->tyenv->types_used + 1, sizeof(struct origin))};
    block.of_register[SP_OFFSET / REGISTER_SIZE].kind = AT_DISTANCE;
    for (int i = 0; i < in->stmts_used; i++)
        if (in->stmts[i]->tag == Ist_IMark)
            block.last_instruction = in->stmts[i]->Ist.IMark.addr;
}

static struct origin origin_of_atom(const struct translation *translation, const IRExpr *atom)
{
    if (atom->tag == Iex_Const && atom->Iex.Const.con->tag == Ico_U64)
        return (struct origin){CONSTANT, (int64_t)atom->Iex.Const.con->Ico.U64};
    return atom->tag == Iex_RdTmp &&
                   atom->Iex.RdTmp.tmp < (IRTemp)translation->in->tyenv->types_used
               ? block.of_temporary[atom->Iex.RdTmp.tmp]
               : (struct origin){0};
}

static struct origin origin_of(const struct translation *translation, const IRExpr *expression)
{
    if (expression->tag == Iex_Get && expression->Iex.Get.offset == CANARY_BASE)
        return (struct origin){IN_THREAD_BLOCK, 0};
    if (expression->tag == Iex_Get && expression->Iex.Get.ty == Ity_I64)
        return block.of_register[expression->Iex.Get.offset / REGISTER_SIZE];
    if (expression->tag != Iex_Binop)
        return origin_of_atom(translation, expression);
    const IROp operation = expression->Iex.Binop.op;
    const struct origin base = origin_of_atom(translation, expression->Iex.Binop.arg1),
                        step = origin_of_atom(translation, expression->Iex.Binop.arg2);
    if (operation == Iop_Add64 && base.kind == CONSTANT && step.kind == IN_THREAD_BLOCK)
        return (struct origin){IN_THREAD_BLOCK, base.distance};
    const bool is_sum = operation == Iop_Add64 || operation == Iop_Sub64;
    if (is_sum && step.kind == CONSTANT) {
        const uint64_t from = (uint64_t)base.distance, size = (uint64_t)step.distance;
        return (struct origin){base.kind,
                               (int64_t)(operation == Iop_Add64 ? from + size : from - size)};
    }
    return (struct origin){
        base.kind >= AT_DISTANCE && (is_sum || operation == Iop_And64) ? COMPUTED : UNKNOWN, 0};
}

static void mark_new_frame(Addr start, Addr end)
{
    if (end - start <= LARGEST_FRAME)
        comm_mark_stack(start, end);
}

/* Nearly always the frame lies where others have lain, and then no helper is called. */
static void mark_lowered_stack(IRSB *out)
{
    IRExpr *end = block.unmarked_end;
    if (!end)
        return;
    block.unmarked_end = NULL;
    IRExpr *start = ir_binary(out, Iop_Sub64, ir_stack_pointer(out), ir_word(VG_STACK_REDZONE_SZB));
    IRExpr *is_below = ir_binary(out, Iop_CmpLT64U, start,
                                 ir_load_word(out, ir_pointer(&comm_stack_window.start)));
    IRExpr *is_above =
        ir_binary(out, Iop_CmpLT64U, ir_load_word(out, ir_pointer(&comm_stack_window.end)), end);
    IR_CALL(out, ir_binary(out, Iop_Or1, is_below, is_above), mark_new_frame,
            mkIRExprVec_2(start, end));
}

static void move_stack_pointer(IRSB *out, struct origin *to)
{
    const struct origin from = block.of_register[SP_OFFSET / REGISTER_SIZE];
    const bool is_known = from.kind == AT_DISTANCE && to->kind == AT_DISTANCE;
    const bool is_related = to->kind >= AT_DISTANCE;
    if (is_related && !(is_known && to->distance >= from.distance)) {
        block.unmarked_end = block.unmarked_end ? block.unmarked_end : ir_stack_pointer(out);
        return;
    }
    mark_lowered_stack(out);
    if (is_related)
        return;
    /* Perhaps another stack, so distances from the old one say nothing. */
    VG_(memset)(block.of_register, 0, sizeof block.of_register);
    *to = (struct origin){AT_DISTANCE, 0};
}

void comm_before_statement(struct translation *translation, const IRStmt *statement)
{
    if (statement->tag == Ist_WrTmp) {
        block.of_temporary[statement->Ist.WrTmp.tmp] =
            origin_of(translation, statement->Ist.WrTmp.data);
    } else if (statement->tag == Ist_Put) {
        struct origin origin = origin_of_atom(translation, statement->Ist.Put.data);
        if (statement->Ist.Put.offset == SP_OFFSET)
            move_stack_pointer(translation->out, &origin);
        block.of_register[statement->Ist.Put.offset / REGISTER_SIZE] = origin;
    } else if (statement->tag == Ist_Dirty) { /* such as cpuid, which sets registers unseen */
        const struct origin kept = block.of_register[SP_OFFSET / REGISTER_SIZE];
        VG_(memset)(block.of_register, 0, sizeof block.of_register);
        block.of_register[SP_OFFSET / REGISTER_SIZE] = kept;
    }
}

static bool is_return_address(const struct translation *translation, const struct access *access)
{
    return translation->instruction == block.last_instruction &&
           translation->in->jumpkind == (access->is_write ? Ijk_Call : Ijk_Ret);
}

void comm_access(struct translation *translation, const struct access *access)
{
    const struct origin origin = origin_of_atom(translation, access->address);
    if (comm_counts_stack ? is_return_address(translation, access)
                          : origin.kind == AT_DISTANCE || (origin.kind == IN_THREAD_BLOCK &&
                                                           origin.distance == CANARY_OFFSET))
        return;
    mark_lowered_stack(translation->out);
    comm_add_counting(translation->out, translation->instruction, access->address, access->size,
                      access->is_write, access->guard);
}

void comm_side_exit(struct translation *translation, const IRStmt *exit)
{
    (void)exit;
    mark_lowered_stack(translation->out);
}

void comm_end_block(struct translation *translation)
{
    mark_lowered_stack(translation->out);
}
