#include "analyzer/symbols/range_list.h"

#include "analyzer/symbols/ranges.h"

#include <dwarf.h>

void ranges_add_kept(GArray *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start > 1)
        ranges_add(ranges, start, end, value);
}

uint64_t range_list_offset(const struct range_lists *lists, uint64_t number)
{
    struct cursor table = cursor_at(&lists->section, lists->table + 4 * number);
    const uint64_t offset = cursor_fixed(&table, 4);
    return table.failed ? UINT64_MAX : lists->table + offset;
}

bool range_lists_address(const struct range_lists *lists, uint64_t number, uint64_t *address)
{
    struct cursor word = cursor_at(&lists->addresses, 8 * number);
    *address = cursor_fixed(&word, 8);
    return !word.failed;
}

static uint64_t indexed_address(const struct range_lists *lists, struct cursor *list)
{
    uint64_t address;
    if (!range_lists_address(lists, cursor_varint(list), &address))
        cursor_fail(list);
    return address;
}

bool range_list_add(const struct range_lists *lists, uint64_t offset, uint64_t base, GArray *ranges,
                    uint64_t value)
{
    struct cursor list = cursor_at(&lists->section, offset);
    for (uint64_t kind; (kind = cursor_fixed(&list, 1)) != DW_RLE_end_of_list;) {
        uint64_t start = 0, end = 0;
        switch (kind) {
        case DW_RLE_base_addressx:
            base = indexed_address(lists, &list);
            break;
        case DW_RLE_base_address:
            base = cursor_fixed(&list, 8);
            break;
        case DW_RLE_startx_endx:
            start = indexed_address(lists, &list);
            end = indexed_address(lists, &list);
            break;
        case DW_RLE_startx_length:
            start = indexed_address(lists, &list);
            end = start + cursor_varint(&list);
            break;
        case DW_RLE_offset_pair:
            start = base + cursor_varint(&list);
            end = base + cursor_varint(&list);
            break;
        case DW_RLE_start_end:
            start = cursor_fixed(&list, 8);
            end = cursor_fixed(&list, 8);
            break;
        case DW_RLE_start_length:
            start = cursor_fixed(&list, 8);
            end = start + cursor_varint(&list);
            break;
        default:
            return false;
        }
        if (!list.failed)
            ranges_add_kept(ranges, start, end, value);
    }
    return !list.failed;
}
