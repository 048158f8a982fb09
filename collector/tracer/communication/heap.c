/* The allocator. A new block has no writer, and keeps its name and its writers through realloc. */
#include "collector/tracer/communication/access.h"
#include "collector/tracer/communication/routines.h"
#include "collector/tracer/communication/shadow.h"
#include "collector/tracer/machine.h"
#include "collector/tracer/stack.h"

/* Shadow memory beyond any address of the program, with room for one block from each thread. */
#define SHELTER (UINT64_C(1) << (SHADOW_ADDRESS_BITS - 1))
enum { SHELTER_BITS = 40 };

struct heap_block {
    VgHashNode node; /* by address */
    size_t size;
    struct comm_object *object;
};

static VgHashTable *blocks;
static struct routine_call *unsheltered; /* the running thread's realloc, or NULL */
static ThreadId unsheltered_thread;

static struct heap_block *take_block(Addr address)
{
    blocks = blocks ? blocks : VG_(HT_construct)("comm.blocks");
    return VG_(HT_remove)(blocks, address);
}

static void put_block(Addr address, size_t size, struct comm_object *object)
{
    struct heap_block *block = take_block(address);
    block = block ? block : VG_(malloc)("comm.block", sizeof *block);
    *block = (struct heap_block){.node.key = address, .size = size, .object = object};
    VG_(HT_add_node)(blocks, block);
}

static struct comm_object *allocating_object(void)
{
    Addr path[LONGEST_ALLOCATION_PATH] = {0};
    uint32_t depth = 0;
    for (const struct guest_frame *frame = top_frame;
         frame->kind != FRAME_ROOT && depth < LONGEST_ALLOCATION_PATH; frame--)
        path[depth++] = frame->site - 1;
    return comm_object_at(OBJECT_IS_HEAP, path, depth ? depth : 1);
}

void comm_allocate(Addr address, size_t size)
{
    if (!address || !is_readable(address, size))
        return;
    struct comm_object *object = allocating_object();
    object->blocks++;
    object->bytes += size;
    put_block(address, size, object);
    comm_reset(address, size, comm_stamp_of(&comm_nobody, object));
}

static void end_malloc(const struct routine_call *call)
{
    comm_allocate(call->result, call->arguments[0]);
}

static void end_memalign(const struct routine_call *call)
{
    comm_allocate(call->result, call->arguments[1]);
}

static void end_posix_memalign(const struct routine_call *call)
{
    const Addr place = call->arguments[0];
    if ((int)call->result || !is_readable(place, sizeof(Addr)))
        return;
    comm_allocate(*(const Addr *)place, call->arguments[2]);
    comm_count(call->caller, place, sizeof(Addr), true);
}

/* Its caller has asked for the zeros, whether or not the allocator had to write them. */
static void end_calloc(const struct routine_call *call)
{
    const size_t size = call->arguments[0] * call->arguments[1];
    if (!call->result || !is_readable(call->result, size))
        return;
    comm_allocate(call->result, size);
    comm_count_untouched(call->caller, call->result, size, true);
}

/* At once, since another thread may get the memory before free returns. */
static void begin_free(struct routine_call *call)
{
    struct heap_block *block = take_block(call->arguments[0]);
    if (block)
        comm_reset(block->node.key, block->size, STAMP_BLANK);
    VG_(free)(block);
}

static void end_free(const struct routine_call *call)
{
    (void)call;
}

static void begin_realloc(struct routine_call *call)
{
    comm_heap_yield();
    call->block = take_block(call->arguments[0]);
    call->stamps = call->arguments[0];
    unsheltered = call->block ? call : NULL;
    unsheltered_thread = running_thread->tid;
}

void comm_heap_yield(void)
{
    if (!unsheltered)
        return;
    const Addr shelter = SHELTER + ((Addr)unsheltered_thread << SHELTER_BITS);
    shadow_copy(shelter, unsheltered->stamps, unsheltered->block->size);
    comm_reset(unsheltered->stamps, unsheltered->block->size, STAMP_BLANK);
    unsheltered->stamps = shelter;
    unsheltered = NULL;
}

void comm_heap_abandon(const struct routine_call *call)
{
    unsheltered = unsheltered == call ? NULL : unsheltered;
    VG_(free)(call->block);
}

/* A size of 0 with no address leaves no block. */
static void move_block(const struct routine_call *call, Addr address, size_t size)
{
    const struct heap_block old = *call->block;
    const size_t kept = size < old.size ? size : old.size;
    if (address != call->stamps && address < call->stamps + old.size &&
        call->stamps < address + size)
        comm_heap_yield(); /* the two overlap */
    const size_t staying = address == call->stamps ? kept : 0;
    shadow_copy(address, call->stamps, kept - staying);
    comm_reset(call->stamps + staying, old.size - staying, STAMP_BLANK);
    comm_reset(address + kept, size - kept, comm_stamp_of(&comm_nobody, old.object));
    old.object->bytes += size - kept;
    if (address)
        put_block(address, size, old.object);
    comm_heap_abandon(call);
}

static void resize(const struct routine_call *call, size_t size)
{
    if (!call->block)
        comm_allocate(call->result, size);
    else if (call->result || !size)
        move_block(call, call->result, size);
    else /* it failed, and the block stays */
        move_block(call, call->arguments[0], call->block->size);
}

static void end_realloc(const struct routine_call *call)
{
    resize(call, call->arguments[1]);
}

static void end_reallocarray(const struct routine_call *call)
{
    size_t size;
    resize(call,
           __builtin_mul_overflow(call->arguments[1], call->arguments[2], &size) ? SIZE_MAX : size);
}

const struct routine heap_routines[] = {
    {"malloc valloc pvalloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t "
     "_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t "
     "_ZnamSt11align_val_tRKSt9nothrow_t ",
     .end = end_malloc},
    {"memalign aligned_alloc ", .end = end_memalign},
    {"posix_memalign ", .end = end_posix_memalign},
    {"calloc ", .end = end_calloc},
    {"realloc ", .end = end_realloc, .begin = begin_realloc},
    {"reallocarray ", .end = end_reallocarray, .begin = begin_realloc},
    {"free free_sized free_aligned_sized _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t "
     "_ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t "
     "_ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t "
     "_ZdaPvSt11align_val_tRKSt9nothrow_t ",
     .end = end_free, .begin = begin_free},
    {0},
};
