#include "collector/tracer/accesses.h"

#include "collector/tracer/ir.h"
#include "collector/tracer/machine.h"

static uint32_t size_of(const struct translation *translation, const IRExpr *data)
{
    return (uint32_t)sizeofIRType(typeOfIRExpr(translation->out->tyenv, data));
}

struct cursor x86_opcode(const struct translation *translation)
{
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    struct cursor code = cursor_over((const void *)translation->instruction, translation->length);
    while (cursor_left(&code) &&
           (*code.at >> 4 == 4 || (*code.at && VG_(strchr)(prefixes, (char)*code.at))))
        code.at++;
    return code;
}

/* VEX does bt, bts, btr and btc on a register by way of the stack. */
static bool is_bit_test_of_register(const struct translation *translation)
{
    struct cursor code = x86_opcode(translation);
    return (cursor_fixed(&code, 3) & 0xc0e7ff) == 0xc0a30f;
}

static bool is_gather(const struct translation *translation)
{
    struct cursor code = x86_opcode(translation);
    return (cursor_fixed(&code, 4) & 0xfc001fff) == 0x900002c4;
}

/* maskmovq, maskmovdqu and vmaskmovdqu. */
static bool is_masked_move(const struct translation *translation)
{
    struct cursor code = x86_opcode(translation);
    const uint64_t first = cursor_fixed(&code, 1);
    const bool is_in_map = first == 0x0f || (first == 0xc5 && cursor_fixed(&code, 1)) ||
                           (first == 0xc4 && (cursor_fixed(&code, 2) & 0x1f) == 1);
    return is_in_map && cursor_fixed(&code, 1) == 0xf7;
}

/* What the current instruction has assigned to an atom, through copies; else the atom. */
static const IRExpr *definition(const struct translation *translation, const IRExpr *atom)
{
    IRStmt *const *statements = translation->in->stmts;
    for (int i = translation->index; atom->tag == Iex_RdTmp && statements[i]->tag != Ist_IMark; i--)
        if (statements[i]->tag == Ist_WrTmp && statements[i]->Ist.WrTmp.tmp == atom->Iex.RdTmp.tmp)
            atom = statements[i]->Ist.WrTmp.data;
    return atom;
}

/* A locked update is a load and then a compare-and-swap. */
static bool has_loaded(const struct translation *translation)
{
    IRStmt *const *statements = translation->in->stmts;
    for (int i = translation->index; statements[i]->tag != Ist_IMark; i--)
        if (statements[i]->tag == Ist_WrTmp && statements[i]->Ist.WrTmp.data->tag == Iex_Load)
            return true;
    return false;
}

static struct access plain(const struct translation *translation, bool is_write, IRExpr *address,
                           IRExpr *data)
{
    return (struct access){
        .is_write = is_write, .size = size_of(translation, data), .address = address, .data = data};
}

static size_t find_load(const struct translation *translation, const IRStmt *statement,
                        struct access *found)
{
    const IRExpr *load = statement->Ist.WrTmp.data;
    if (load->tag != Iex_Load)
        return 0;
    *found = plain(translation, false, load->Iex.Load.addr, IRExpr_RdTmp(statement->Ist.WrTmp.tmp));
    /* A lane that is masked off loads from the stack pointer instead. */
    const IRExpr *choice = definition(translation, found->address);
    if (IS_X86 && choice->tag == Iex_ITE && is_gather(translation))
        found->guard = choice->Iex.ITE.cond;
    return 1;
}

/* The mask is the operand of the instruction's only complement. */
static IRExpr *mask_of_move(const struct translation *translation)
{
    IRStmt *const *statements = translation->in->stmts;
    for (int i = translation->index; statements[i]->tag != Ist_IMark; i--) {
        const IRExpr *value =
            statements[i]->tag == Ist_WrTmp ? statements[i]->Ist.WrTmp.data : NULL;
        if (value && value->tag == Iex_Unop &&
            (value->Iex.Unop.op == Iop_NotV128 || value->Iex.Unop.op == Iop_Not64))
            return value->Iex.Unop.arg;
    }
    return NULL;
}

static IRExpr *byte_of(IRSB *out, IRExpr *value, uint32_t index)
{
    if (typeOfIRExpr(out->tyenv, value) == Ity_V128)
        value = ir_unary(out, index < 8 ? Iop_V128to64 : Iop_V128HIto64, value);
    IRExpr *shift = IRExpr_Const(IRConst_U8((UChar)(index % 8 * 8)));
    return ir_unary(out, Iop_64to8, ir_binary(out, Iop_Shr64, value, shift));
}

/* VEX loads all the bytes, blends, and stores them all. The machine writes only the chosen ones. */
static size_t split_masked_move(const struct translation *translation, struct access *found)
{
    IRSB *out = translation->out;
    const struct access whole = *found;
    IRExpr *mask = whole.is_write ? mask_of_move(translation) : NULL;
    for (uint32_t i = 0; mask && i < whole.size; i++) {
        found[i] = plain(translation, true, ir_binary(out, Iop_Add64, whole.address, ir_word(i)),
                         byte_of(out, whole.data, i));
        found[i].guard = ir_binary(out, Iop_CmpNE64,
                                   ir_unary(out, Iop_8Uto64, byte_of(out, mask, i)), ir_word(0));
    }
    return mask ? whole.size : whole.is_write;
}

static IRExpr *are_equal(IRSB *out, IRExpr *left, IRExpr *right)
{
    const IRType type = typeOfIRExpr(out->tyenv, left);
    return ir_binary(out, (IROp)(Iop_CasCmpEQ8 + (type - Ity_I8)), left, right);
}

static size_t find_swap(const struct translation *translation, const IRCAS *swap,
                        struct access *found)
{
    IRSB *out = translation->out;
    struct access read = plain(translation, false, swap->addr, IRExpr_RdTmp(swap->oldLo));
    IRExpr *has_swapped = are_equal(out, read.data, swap->expdLo);
    if (swap->dataHi) {
        read.size *= 2;
        read.data_high = IRExpr_RdTmp(swap->oldHi);
        has_swapped =
            ir_binary(out, Iop_And1, has_swapped, are_equal(out, read.data_high, swap->expdHi));
    }
    struct access write = read;
    write.is_write = true;
    if (read.size == 1) { /* the back ends cannot all choose between bytes */
        IRExpr *wide = IRExpr_ITE(has_swapped, ir_unary(out, Iop_8Uto64, swap->dataLo),
                                  ir_unary(out, Iop_8Uto64, read.data));
        write.data = ir_unary(out, Iop_64to8, ir_let(out, wide));
    } else {
        write.data = ir_let(out, IRExpr_ITE(has_swapped, swap->dataLo, read.data));
    }
    if (swap->dataHi)
        write.data_high = ir_let(out, IRExpr_ITE(has_swapped, swap->dataHi, read.data_high));
    size_t count = 0;
    if (!has_loaded(translation))
        found[count++] = read;
    found[count++] = write;
    return count;
}

static size_t find_in_helper(const IRDirty *call, struct access *found)
{
    const bool is_certain = call->guard->tag == Iex_Const && call->guard->Iex.Const.con->Ico.U1;
    struct access access = {.size = (uint32_t)call->mSize,
                            .address = call->mAddr,
                            .guard = is_certain ? NULL : call->guard};
    size_t count = 0;
    if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify)
        found[count++] = access;
    access.is_write = true;
    if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
        found[count++] = access;
    return count;
}

static size_t find(const struct translation *translation, const IRStmt *statement,
                   struct access *found)
{
    switch (statement->tag) {
    case Ist_WrTmp:
        return find_load(translation, statement, found);
    case Ist_Store:
        *found = plain(translation, true, statement->Ist.Store.addr, statement->Ist.Store.data);
        return 1;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        *found = plain(translation, true, store->addr, store->data);
        found->guard = store->guard;
        return 1;
    }
    case Ist_LoadG: {
        const IRLoadG *load = statement->Ist.LoadG.details;
        IRType widened = Ity_INVALID, loaded = Ity_INVALID;
        typeOfIRLoadGOp(load->cvt, &widened, &loaded);
        *found = plain(translation, false, load->addr, IRExpr_RdTmp(load->dst));
        found->size = (uint32_t)sizeofIRType(loaded);
        found->guard = load->guard;
        return 1;
    }
    case Ist_CAS:
        return find_swap(translation, statement->Ist.CAS.details, found);
    case Ist_LLSC: {
        IRExpr *stored = statement->Ist.LLSC.storedata;
        IRExpr *result = IRExpr_RdTmp(statement->Ist.LLSC.result);
        *found = plain(translation, stored, statement->Ist.LLSC.addr, stored ? stored : result);
        found->guard = stored ? result : NULL;
        return 1;
    }
    case Ist_Dirty:
        return find_in_helper(statement->Ist.Dirty.details, found);
    default:
        return 0;
    }
}

size_t accesses_find(struct translation *translation, struct access found[MOST_ACCESSES])
{
    const IRStmt *statement = translation->in->stmts[translation->index];
    size_t count = find(translation, statement, found);
    if (count && IS_X86 && is_masked_move(translation))
        count = split_masked_move(translation, found);
    return count && IS_X86 && is_bit_test_of_register(translation) ? 0 : count;
}
