#include "common/copies/copy_owner.h"

#include "common/unwind/effect.h"

enum { SEARCHED_AT_ONCE = 1 << 18, LONGEST_JUMP = 8, MOST_JUMPS_TRIED = 4 };

static void owner_free(void *owner)
{
    layout_free(((struct owner *)owner)->layout);
    g_free(owner);
}

void owners_clear(struct owners *owners)
{
    g_clear_pointer(&owners->by_entry, g_hash_table_unref);
    g_clear_pointer(&owners->by_address, g_hash_table_unref);
}

/* The function around `inside`, if it leads to `address`. */
static struct owner *owner_if_reaching(const struct code_object *object, uint64_t inside,
                                       uint64_t address)
{
    GHashTable *known = code_object_owners(object)->by_entry;
    struct frame_description function;
    if (!eh_frame_find(&object->index, &object->frames, inside, &function))
        return NULL;
    const uint64_t entry = function.start - object->bias;
    struct owner *owner = g_hash_table_lookup(known, GSIZE_TO_POINTER(entry));
    if (!owner) {
        owner = g_new(struct owner, 1);
        *owner = (struct owner){.entry = entry, .layout = layout_read(object, function.start)};
        g_hash_table_insert(known, GSIZE_TO_POINTER(entry), owner);
    }
    return owner->layout && layout_reaches(owner->layout, object, address) ? owner : NULL;
}

/* Bytes that only look like a jump may hide a true one that lands lower. */
static struct owner *owner_jumping_from(const struct code_object *object, const struct span *piece,
                                        const struct frame_description *part, uint64_t address)
{
    uint64_t high = part->end - 1;
    for (int i = 0; i < MOST_JUMPS_TRIED; i++) {
        const uint64_t jump = find_transfer(piece, FLOW_JUMP, part->start, high);
        struct effect effect;
        if (!jump || !effect_at(piece, jump, &effect))
            return NULL;
        struct owner *owner = owner_if_reaching(object, jump, address);
        if (owner)
            return owner;
        high = effect.target - 1;
    }
    return NULL;
}

/* Linkers put cold parts first, so the search begins after this one, and wraps around. */
static struct owner *owner_of_cold_part(const struct code_object *object, uint64_t address)
{
    const struct span *text = code_object_text(object, address);
    struct frame_description part;
    if (!text || !eh_frame_find(&object->index, &object->frames, address, &part))
        return NULL;
    struct owner *owner = NULL;
    uint64_t at = part.end - text->address;
    for (uint64_t searched = 0; !owner && searched < text->size;) {
        at = at < text->size ? at : 0;
        const uint64_t left = text->size - at, size = MIN(left, SEARCHED_AT_ONCE);
        const struct span piece = {text->bytes + at, text->address + at,
                                   MIN(left, size + LONGEST_JUMP)};
        owner = owner_jumping_from(object, &piece, &part, address);
        at += size;
        searched += size;
    }
    return owner;
}

struct owner *owner_at(const struct code_object *object, uint64_t address)
{
    struct owners *owners = code_object_owners(object);
    if (!owners->by_entry)
        *owners = (struct owners){g_hash_table_new_full(NULL, NULL, NULL, owner_free),
                                  g_hash_table_new(NULL, NULL)};
    void *const key = GSIZE_TO_POINTER(address - object->bias), *owner;
    if (g_hash_table_lookup_extended(owners->by_address, key, NULL, &owner))
        return owner;
    owner = owner_if_reaching(object, address, address);
    owner = owner ? owner : owner_of_cold_part(object, address);
    g_hash_table_insert(owners->by_address, key, owner);
    return owner;
}

#if defined(__x86_64__)
/* Any bytes that could mean the address count, whether or not they are an operand, except for the
 * zeros in which padding ends. */
static bool code_refers_to(const struct span *text, uint64_t size, uint64_t address, bool is_fixed)
{
    enum { CALL = 0xe8 };
    const uint64_t place = address - text->address;
    for (uint64_t at = 1; at + sizeof(uint32_t) <= size; at++) {
        uint32_t operand;
        memcpy(&operand, text->bytes + at, sizeof operand);
        if ((operand == (uint32_t)(place - at - sizeof operand) && operand &&
             text->bytes[at - 1] != CALL) ||
            (is_fixed && operand == address))
            return true;
    }
    return false;
}

/* A short jump has too few bytes to be told from chance, so its function is decoded. */
static bool is_jumped_to_nearby(const struct code_object *object, uint64_t address)
{
    enum { SHORT_REACH = 130 };
    const struct span *text = code_object_text(object, address);
    for (uint64_t at = address - MIN(address, SHORT_REACH); at < address + SHORT_REACH; at++) {
        struct effect effect;
        struct frame_description other;
        if (!effect_at(text, at, &effect) || effect.flow == FLOW_CALL || effect.target != address)
            continue;
        if (!eh_frame_find(&object->index, &object->frames, at, &other))
            return true;
        uint64_t start = other.start;
        while (start < at && effect_at(text, start, &effect))
            start += effect.length;
        if (start <= at && other.start != address)
            return true;
    }
    return false;
}

/* Pointers, relocations and exported symbols all hold the address as it is in the file. */
static bool is_address_used(const struct code_object *object, uint64_t entry)
{
    const uint64_t address = entry + object->bias;
    for (uint32_t i = 0; i < object->segment_count; i++) {
        const struct span *segment = &object->segments[i];
        /* Unwind tables refer to every function, and may follow the code in its segment. */
        const uint64_t tables = object->index.frames_address;
        const uint64_t size = tables > address && span_contains(segment, tables)
                                  ? tables - segment->address
                                  : segment->size;
        if (memmem(segment->bytes, segment->size, &entry, sizeof entry) ||
            (object->executable_segments >> i & 1 &&
             code_refers_to(segment, size, address, !object->bias)))
            return true;
    }
    return is_jumped_to_nearby(object, address);
}
#else
/* An address is built by two instructions that may lie far apart. */
static bool is_address_used(const struct code_object *object, uint64_t entry)
{
    (void)object, (void)entry;
    return true;
}
#endif

bool is_only_called_directly(const struct code_object *object, struct owner *owner)
{
    if (!owner->has_looked_for_address)
        owner->is_address_used = is_address_used(object, owner->entry);
    owner->has_looked_for_address = true;
    return !owner->is_address_used;
}
