#include "common/base/eh_frame.h"

#include "common/base/bisect.h"

#include <dwarf.h>

enum {
    ENCODING_SIZE_MASK = 0x0f,
    ENCODING_BASE_MASK = 0x70,
    INDEX_ENTRY_SIZE = 8,
};

struct encodings {
    uint8_t address, exception_table;
    bool has_augmentation_data;
};

static uint64_t address_of(const struct cursor *cursor, const struct span *span)
{
    return span->address + ((uintptr_t)cursor->at - (uintptr_t)span->bytes);
}

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & ENCODING_SIZE_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_fixed(cursor, 8);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_fixed(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)sign_extend(cursor_fixed(cursor, 2), 16);
    case DW_EH_PE_udata4:
        return cursor_fixed(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)sign_extend(cursor_fixed(cursor, 4), 32);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_read_pointer(struct cursor *cursor, const struct span *span, uint8_t encoding)
{
    const uint64_t here = address_of(cursor, span);
    const uint64_t value = read_number(cursor, encoding);
    if ((encoding & ENCODING_BASE_MASK) == DW_EH_PE_pcrel)
        return value ? here + value : 0;
    if (encoding & ENCODING_BASE_MASK)
        cursor_fail(cursor);
    return value;
}

/* An entry without its length. Empty for the terminator. */
static struct cursor entry_at(const struct span *frames, uint64_t address)
{
    struct cursor cursor = cursor_at(frames, address);
    uint64_t length = cursor_fixed(&cursor, 4);
    if (length == UINT32_MAX)
        length = cursor_fixed(&cursor, 8);
    return cursor_take(&cursor, length);
}

static bool read_augmentation(struct cursor letters, struct cursor data,
                              struct encodings *encodings, struct frame_description *description)
{
    while (cursor_left(&letters)) {
        switch (cursor_fixed(&letters, 1)) {
        case 'R':
            encodings->address = (uint8_t)cursor_fixed(&data, 1);
            break;
        case 'L':
            encodings->exception_table = (uint8_t)cursor_fixed(&data, 1);
            break;
        case 'P':
            read_number(&data, (uint8_t)cursor_fixed(&data, 1));
            break;
        case 'S':
            description->is_signal_frame = true;
            break;
        case 'B': /* Arm: which key signs return addresses */
        case 'G': /* Arm: a tagged stack frame */
            break;
        default:
            return false;
        }
    }
    return !data.failed;
}

static bool read_common_entry(struct cursor entry, struct encodings *encodings,
                              struct frame_description *description)
{
    const uint64_t id = cursor_fixed(&entry, 4);
    const uint64_t version = cursor_fixed(&entry, 1);
    if (id != 0 || (version != 1 && version != 3))
        return false;
    struct cursor letters = entry;
    while (cursor_fixed(&entry, 1))
        continue;
    if (entry.failed)
        return false;
    letters.end = entry.at - 1;

    description->code_factor = cursor_varint(&entry);
    description->data_factor = cursor_sleb(&entry);
    description->return_column = version == 1 ? cursor_fixed(&entry, 1) : cursor_varint(&entry);
    if (cursor_left(&letters)) {
        encodings->has_augmentation_data = true;
        if (cursor_fixed(&letters, 1) != 'z' ||
            !read_augmentation(letters, cursor_string(&entry), encodings, description))
            return false;
    }
    description->common_program = entry;
    return !entry.failed;
}

static bool read_description(const struct span *frames, struct cursor entry,
                             struct frame_description *description)
{
    const uint64_t here = address_of(&entry, frames);
    const uint64_t distance = cursor_fixed(&entry, 4);
    struct encodings encodings = {DW_EH_PE_absptr, EH_ENCODING_OMITTED, false};
    *description = (struct frame_description){0};
    if (!distance || !read_common_entry(entry_at(frames, here - distance), &encodings, description))
        return false;

    description->start = eh_read_pointer(&entry, frames, encodings.address);
    description->end = description->start + read_number(&entry, encodings.address);
    if (encodings.has_augmentation_data) {
        struct cursor data = cursor_string(&entry);
        if (encodings.exception_table != EH_ENCODING_OMITTED)
            description->exception_table =
                eh_read_pointer(&data, frames, encodings.exception_table);
    }
    description->program = entry;
    return !entry.failed && description->start < description->end;
}

bool frame_index_init(struct frame_index *index, const struct span *span, uint64_t address)
{
    struct cursor cursor = cursor_at(span, address);
    const uint64_t version = cursor_fixed(&cursor, 1);
    const uint8_t frames_encoding = (uint8_t)cursor_fixed(&cursor, 1);
    const uint8_t count_encoding = (uint8_t)cursor_fixed(&cursor, 1);
    if (version != 1 || cursor_fixed(&cursor, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    const uint64_t frames_address = eh_read_pointer(&cursor, span, frames_encoding);
    const uint64_t count = read_number(&cursor, count_encoding);
    if (cursor.failed || count > cursor_left(&cursor) / INDEX_ENTRY_SIZE)
        return false;
    *index = (struct frame_index){address, frames_address, cursor.at, (uint32_t)count};
    return true;
}

static uint64_t index_field(const struct frame_index *index, uint32_t entry, size_t field)
{
    int32_t offset;
    __builtin_memcpy(&offset, index->entries + (size_t)entry * INDEX_ENTRY_SIZE + field * 4, 4);
    return index->address + (uint64_t)(int64_t)offset;
}

bool eh_frame_find(const struct frame_index *index, const struct span *frames, uint64_t pc,
                   struct frame_description *found)
{
    const uint32_t rank = COUNT_LEADING(index->count, i, index_field(index, i, 0) <= pc);
    return rank &&
           read_description(frames, entry_at(frames, index_field(index, rank - 1, 1)), found) &&
           pc >= found->start && pc < found->end;
}

bool eh_frame_next(const struct span *frames, uint64_t *position, struct frame_description *next)
{
    for (;;) {
        struct cursor entry = entry_at(frames, *position);
        if (!cursor_left(&entry))
            return false;
        *position = address_of(&entry, frames) + cursor_left(&entry);
        if (read_description(frames, entry, next))
            return true;
    }
}
