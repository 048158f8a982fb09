/* Shorthand for building flat IR. Expressions that are passed in must be atoms. */
#pragma once

#include "collector/tracer/machine.h"

static inline IRExpr *ir_word(uint64_t value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static inline IRExpr *ir_pointer(const void *pointer)
{
    return ir_word((uintptr_t)pointer);
}

/* Computes the expression into a new temporary, and returns that as an atom. */
static inline IRExpr *ir_let(IRSB *out, IRExpr *expression)
{
    const IRTemp temporary = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, expression));
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

static inline IRExpr *ir_unary(IRSB *out, IROp operation, IRExpr *operand)
{
    return ir_let(out, IRExpr_Unop(operation, operand));
}

static inline IRExpr *ir_binary(IRSB *out, IROp operation, IRExpr *left, IRExpr *right)
{
    return ir_let(out, IRExpr_Binop(operation, left, right));
}

static inline IRExpr *ir_load_word(IRSB *out, IRExpr *address)
{
    return ir_let(out, IRExpr_Load(Iend_LE, Ity_I64, address));
}

static inline IRExpr *ir_stack_pointer(IRSB *out)
{
    return ir_let(out, IRExpr_Get(SP_OFFSET, Ity_I64));
}

static inline void ir_store(IRSB *out, IRExpr *address, IRExpr *value)
{
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, address, value));
}

/* Calls a function that takes words and returns nothing, if `guard` is NULL or holds. */
#define IR_CALL(out, guard, function, arguments) \
    ir_call(out, guard, #function, (void *)(function), arguments)

static inline void ir_call(IRSB *out, IRExpr *guard, const char *name, void *function,
                           IRExpr **arguments)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(function), arguments);
    if (guard)
        call->guard = guard;
    addStmtToIRSB(out, IRStmt_Dirty(call));
}
