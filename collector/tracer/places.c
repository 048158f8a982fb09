#include "collector/tracer/places.h"

#include "collector/tracer/machine.h"
#include "collector/tracer/pairs.h"

enum { LONGEST_STUB = 20 };

static struct pairs places;

struct place *place_at(Addr address)
{
    void **slot = pairs_at(&places, 1, address);
    if (!*slot) {
        struct place *place = *slot = allocate_for_good(sizeof *place);
        place->address = address;
        place->call = (struct count_charge){address, 1, 0, EXACT_CALLS};
        place->calls =
            (struct block){.counter_count = 1, .charge_count = 1, .charges = &place->call};
    }
    return *slot;
}

/* Takes an instruction of that size, if its first bytes under the mask are `pattern`. */
static bool take(struct cursor *code, size_t size, uint32_t mask, uint32_t pattern)
{
    struct cursor rest = *code;
    if ((cursor_fixed(&rest, size) & mask) != pattern || rest.failed)
        return false;
    *code = rest;
    return true;
}

/* The forms that GNU ld, gold, lld and mold make. */
static enum place_kind x86_linkage(struct cursor code)
{
    take(&code, 4, UINT32_MAX, 0xfa1e0ff3);                                  /* endbr64 */
    if (take(&code, 2, 0xffff, 0x5341))                                      /* push %r11 */
        return take(&code, 6, 0xffff, 0x35ff) ? PLACE_BINDER : PLACE_INSIDE; /* push N(%rip) */
    const bool has_push = take(&code, 5, 0xff, 0x68);                        /* push $N */
    take(&code, 6, 0xffff, 0xbb41);                                          /* mov $N, %r11d */
    take(&code, 1, 0xff, 0xf2);                                              /* bnd */
    if (has_push)
        return take(&code, 5, 0xff, 0xe9) ? PLACE_BINDER : PLACE_INSIDE; /* jmp */
    return take(&code, 6, 0xffff, 0x25ff) ? PLACE_STUB : PLACE_INSIDE;   /* jmp *N(%rip) */
}

static enum place_kind aarch64_linkage(struct cursor code)
{
    take(&code, 4, UINT32_MAX, 0xd503245f);     /* bti c */
    if (take(&code, 4, UINT32_MAX, 0xa9bf7bf0)) /* stp x16, x30, [sp, #-16]! */
        return PLACE_BINDER;
    if (!take(&code, 4, 0x9f00001f, 0x90000010)) /* adrp x16 */
        return PLACE_INSIDE;
    return take(&code, 4, 0xffc003ff, 0xf9400211) ||      /* ldr x17, [x16, #N] */
                   take(&code, 4, 0xffc003ff, 0x91000210) /* add x16, x16, #N: a veneer */
               ? PLACE_STUB
               : PLACE_INSIDE;
}

void place_classify(struct place *place)
{
    const Addr address = place->address;
    const struct guest_symbol *symbol = function_at(address);
    place->generation = objects_generation;
    if (symbol && !symbol->is_label && !VG_(strstr)(symbol->name, "$plt") &&
        VG_(strcmp)(symbol->name, "_PROCEDURE_LINKAGE_TABLE_")) {
        place->kind = symbol->start == address && !VG_(strstr)(symbol->name, ".cold")
                          ? PLACE_ENTRY
                          : PLACE_INSIDE;
        return;
    }
    const size_t size =
        is_readable(address, LONGEST_STUB) ? LONGEST_STUB : VG_PGROUNDUP(address) - address;
    const struct object *object = object_at(address);
    const struct cursor code = cursor_over(
        (const void *)address, object && object->files && is_readable(address, size) ? size : 0);
    place->kind = IS_X86 ? x86_linkage(code) : aarch64_linkage(code);
    if (place->kind == PLACE_INSIDE && address && function_extent(address).start == address)
        place->kind = PLACE_ENTRY;
}
