#include "collector/tracer/instrument.h"

#include "collector/tracer/accesses.h"
#include "collector/tracer/internals.h"
#include "collector/tracer/ir.h"
#include "collector/tracer/machine.h"
#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"
#include "collector/tracer/selection.h"
#include "collector/tracer/transfers.h"

/* A mode may multiply the size of a block, and VEX has little room for one. */
enum { MOST_INSTRUCTIONS = 40 };

struct builder {
    struct translation translation;
    struct block *block;
    IRExpr *counters;
    int stretch; /* the counter of the current stretch, or -1 after a side exit */
};

static XArray *charges; /* of the block under translation */

/* VEX optimises before it calls a tool, which loses loads whose value is unused. So that pass is
 * put off until the accesses have been seen. */
static struct {
    void *specialise, *needs_precision;
    VexRegisterUpdates updates;
    Addr address;
    VexArch architecture;
} postponed;

extern VexControl vex_control;

WRAPPER(IRSB *, do_iropt_BB, IRSB *block, void *specialise, void *needs_precision,
        VexRegisterUpdates updates, Addr address, VexArch architecture)
{
    postponed = (typeof(postponed)){specialise, needs_precision, updates, address, architecture};
    return REAL(do_iropt_BB)(block, specialise, needs_precision, updates, address, architecture);
}

static IRSB *optimise(IRSB *block)
{
    vex_control.iropt_level = 2;
    block = REAL(do_iropt_BB)(block, postponed.specialise, postponed.needs_precision,
                              postponed.updates, postponed.address, postponed.architecture);
    vex_control.iropt_level = 0;
    return block;
}

void instrument_prepare(void)
{
    VexControl *control = &VG_(clo_vex_control);
    control->guest_chase = False;
    control->guest_max_insns = MOST_INSTRUCTIONS;
    control->iropt_level = 0;
    control->iropt_unroll_thresh = 0;
    /* So that a program can go on after its handler has mended a fault. */
    control->iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
    charges = VG_(newXA)(VG_(malloc), "charges", VG_(free), sizeof(struct count_charge));
}

static void bind_counters(struct builder *builder)
{
    IRSB *out = builder->translation.out;
    struct block *block = builder->block;
    IRExpr *is_other = ir_binary(out, Iop_CmpNE64, ir_load_word(out, ir_pointer(&current_context)),
                                 ir_load_word(out, ir_pointer(&block->context)));
    IR_CALL(out, is_other, counts_bind, mkIRExprVec_1(ir_pointer(block)));
    builder->counters = ir_load_word(out, ir_pointer(&block->counters));
}

/* Returns a new counter, to which the code adds `amount` here. */
static int count(struct builder *builder, IRExpr *amount)
{
    IRSB *out = builder->translation.out;
    const uint32_t counter = builder->block->counter_count++;
    IRExpr *address =
        ir_binary(out, Iop_Add64, builder->counters, ir_word(counter * sizeof(uint64_t)));
    ir_store(out, address, ir_binary(out, Iop_Add64, ir_load_word(out, address), amount));
    return (int)counter;
}

static int open_stretch(struct builder *builder)
{
    if (builder->stretch < 0) {
        builder->stretch = count(builder, ir_word(1));
        ir_store(builder->translation.out, ir_pointer(&running_stretch),
                 ir_word((uintptr_t)builder->block | (uint64_t)builder->stretch << STRETCH_SHIFT));
    }
    return builder->stretch;
}

static void close_stretch(struct builder *builder)
{
    if (builder->stretch >= 0)
        ir_store(builder->translation.out, ir_pointer(&running_stretch), ir_word(0));
    builder->stretch = -1;
}

static void charge(const struct builder *builder, int counter, enum exact_metric metric,
                   uint32_t amount)
{
    const struct count_charge added = {builder->translation.instruction, amount, (uint16_t)counter,
                                       (uint8_t)metric};
    const Word size = VG_(sizeXA)(charges);
    struct count_charge *last = size ? VG_(indexXA)(charges, size - 1) : NULL;
    if (last && last->instruction == added.instruction && last->counter == added.counter &&
        last->metric == added.metric)
        last->amount += amount;
    else
        VG_(addToXA)(charges, &added);
}

static IRExpr **transfer_arguments(const struct translation *translation, IRExpr *target,
                                   IRExpr *sp, struct guest_extent function)
{
    struct control_transfer *transfer =
        transfer_create(translation->instruction, translation->length,
                        target->tag == Iex_Const ? target->Iex.Const.con->Ico.U64 : 0);
    transfer->function = function;
    return mkIRExprVec_3(ir_pointer(transfer), target, sp);
}

/* Only one to another function matters, and only as a tail call. `guard` may be NULL. */
static void follow_direct_jump(const struct translation *translation, Addr target, IRExpr *guard)
{
    IRSB *out = translation->out;
    const struct guest_extent function = function_extent(translation->instruction);
    if (target >= function.start && target < function.end)
        return;
    const enum place_kind kind = place_kind(place_at(target));
    if (kind != PLACE_ENTRY && kind != PLACE_STUB)
        return;
    IRExpr *sp = ir_stack_pointer(out);
    IRExpr *is_tail =
        ir_binary(out, Iop_CmpEQ64, sp, ir_load_word(out, ir_pointer(&current_entry_sp)));
    IR_CALL(out, guard ? ir_binary(out, Iop_And1, guard, is_tail) : is_tail, transfer_jump,
            transfer_arguments(translation, ir_word(target), sp, function));
}

static bool sets_stack_pointer(const IRSB *in)
{
    for (int i = 0; i < in->stmts_used; i++)
        if (in->stmts[i]->tag == Ist_Put && in->stmts[i]->Ist.Put.offset == SP_OFFSET)
            return true;
    return false;
}

/* A switch statement, in a function that has a frame, costs no call. On x86 a jump to a lower stack
 * follows closely on loading it, so there a large frame is not taken for one. */
static void follow_indirect_jump(const struct translation *translation, IRExpr *target)
{
    IRSB *out = translation->out;
    const uint64_t frame_size =
        IS_X86 && !sets_stack_pointer(translation->in) ? INT64_MAX : USUAL_FRAME_SIZE;
    IRExpr *sp = ir_stack_pointer(out);
    IRExpr *depth = ir_binary(out, Iop_Sub64, ir_load_word(out, ir_pointer(&current_entry_sp)), sp);
    IRExpr *is_outside = ir_binary(out, Iop_CmpLE64U, ir_word(frame_size),
                                   ir_binary(out, Iop_Sub64, depth, ir_word(1)));
    IR_CALL(out, is_outside, transfer_jump,
            transfer_arguments(translation, target, sp, function_extent(translation->instruction)));
}

static void report_unknown(Addr address)
{
    enum { SHOWN = IS_X86 ? 8 : 4, UD2 = 0x0b0f };
    const uint8_t *code = (const uint8_t *)address;
    char bytes[3 * SHOWN + 1] = "";
    if (!is_readable(address, SHOWN) ||
        (IS_X86 ? code[0] + (code[1] << 8) == UD2 : !code[2] && !code[3]))
        return; /* meant to be illegal */
    for (size_t i = 0; i < SHOWN; i++)
        VG_(sprintf)(bytes + 3 * i, " %02x", code[i]);
    const struct guest_symbol *function = function_at(address);
    const struct object *object = object_at(address);
    output_log(LOG_UNKNOWN "at 0x%lx in %s (%s), which starts with%s",
               address - (object ? object->facts.bias : 0),
               object && *object->facts.path ? object->facts.path : "generated code",
               function ? symbol_readable_name(function) : "no symbol", bytes);
    output_note(NOTE_UNKNOWN_INSTRUCTION, 0);
}

/* Before it is optimised, a constant may come through temporaries. */
static IRExpr *final_target(const IRSB *in, int offset)
{
    IRExpr *target = in->next;
    for (int i = in->stmts_used; i-- && target->tag != Iex_Const;) {
        const IRStmt *statement = in->stmts[i];
        if (statement->tag == Ist_WrTmp && target->tag == Iex_RdTmp &&
            statement->Ist.WrTmp.tmp == target->Iex.RdTmp.tmp)
            target = statement->Ist.WrTmp.data;
        else if (statement->tag == Ist_Put && statement->Ist.Put.offset == offset &&
                 target->tag == Iex_Get && target->Iex.Get.offset == offset)
            target = statement->Ist.Put.data;
    }
    return target->tag == Iex_Const ? target : in->next;
}

static void follow_resolver(const struct translation *translation)
{
    IRSB *out = translation->out;
    if (out->jumpkind == Ijk_Ret && is_in_resolver(translation->instruction))
        IR_CALL(out, NULL, selections_add_implementation,
                mkIRExprVec_2(ir_word(translation->instruction),
                              ir_let(out, IRExpr_Get(RESULT_OFFSET, Ity_I64))));
}

/* VEX takes aarch64's plain `b` for a call. */
static IRJumpKind final_kind(const struct translation *translation)
{
    enum { B_OPCODE = 5, OPCODE_SHIFT = 26 };
    const IRJumpKind kind = translation->in->jumpkind;
    return !IS_X86 && kind == Ijk_Call &&
                   *(const uint32_t *)translation->instruction >> OPCODE_SHIFT == B_OPCODE
               ? Ijk_Boring
               : kind;
}

static void follow_end(const struct translation *translation)
{
    IRSB *out = translation->out;
    const IRJumpKind kind = final_kind(translation);
    IRExpr *target = final_target(translation->in, out->offsIP);
    if (kind == Ijk_Call)
        IR_CALL(out, NULL, transfer_call,
                transfer_arguments(translation, target, ir_stack_pointer(out),
                                   (struct guest_extent){0}));
    else if (kind == Ijk_Ret)
        IR_CALL(out, NULL, transfer_return,
                transfer_arguments(translation, target, ir_stack_pointer(out),
                                   (struct guest_extent){0}));
    else if (kind == Ijk_NoDecode)
        IR_CALL(out, NULL, report_unknown, mkIRExprVec_1(target));
    else if (kind == Ijk_Boring && target->tag == Iex_Const)
        follow_direct_jump(translation, target->Iex.Const.con->Ico.U64, NULL);
    else if (kind == Ijk_Boring)
        follow_indirect_jump(translation, target);
}

static void add_accesses(struct builder *builder)
{
    struct translation *translation = &builder->translation;
    struct access accesses[MOST_ACCESSES];
    const size_t found = accesses_find(translation, accesses);
    for (const struct access *access = accesses; access < accesses + found; access++) {
        const int counter =
            access->guard ? count(builder, ir_unary(translation->out, Iop_1Uto64, access->guard))
                          : open_stretch(builder);
        charge(builder, counter, access->is_write ? EXACT_WRITTEN : EXACT_READ, access->size);
        MODE_HOOK(access, translation, access);
    }
}

static void add_statement(struct builder *builder, IRStmt *statement)
{
    struct translation *translation = &builder->translation;
    MODE_HOOK(before_statement, translation, statement);
    if (statement->tag == Ist_Exit) {
        MODE_HOOK(side_exit, translation, statement);
        close_stretch(builder);
        if (statement->Ist.Exit.jk == Ijk_Boring)
            follow_direct_jump(translation, statement->Ist.Exit.dst->Ico.U64,
                               statement->Ist.Exit.guard);
    }
    addStmtToIRSB(translation->out, statement);
    if (statement->tag == Ist_IMark) {
        translation->instruction = statement->Ist.IMark.addr;
        translation->length = statement->Ist.IMark.len;
        if (translation->length) /* else it could not be decoded */
            charge(builder, open_stretch(builder), EXACT_INSTRUCTIONS, 1);
        MODE_HOOK(instruction, translation);
    } else {
        add_accesses(builder);
    }
}

static void keep_charges(struct block *block)
{
    void *all = NULL;
    Word size = 0;
    VG_(getContentsXA_UNSAFE)(charges, &all, &size);
    block->charges = copy_for_good(all, (size_t)size * sizeof *block->charges);
    block->charge_count = (uint32_t)size;
    VG_(dropTailXA)(charges, size);
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word)
{
    (void)closure, (void)layout, (void)host, (void)guest_word, (void)host_word;
    struct builder builder = {{deepCopyIRSBExceptStmts(in), in, extents->base[0], 0, 0},
                              allocate_for_good(sizeof(struct block)),
                              NULL,
                              -1};
    struct translation *translation = &builder.translation;
    objects_note_running(extents->base[0]);
    /* What comes before the first instruction checks for code that has changed. */
    int *const i = &translation->index;
    for (; *i < in->stmts_used && in->stmts[*i]->tag != Ist_IMark; ++*i)
        addStmtToIRSB(translation->out, in->stmts[*i]);
    bind_counters(&builder);
    MODE_HOOK(begin_block, translation);
    for (; *i < in->stmts_used; ++*i)
        if (in->stmts[*i]->tag != Ist_NoOp)
            add_statement(&builder, in->stmts[*i]);
    MODE_HOOK(end_block, translation);
    close_stretch(&builder);
    follow_resolver(translation);
    follow_end(translation);
    keep_charges(builder.block);
    return optimise(translation->out);
}
