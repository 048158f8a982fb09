/* Finds the build ID in the notes of an ELF file. Safe in a signal handler. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/chars.h"

#include <elf.h>

/* `notes` has the bytes of that segment. The result is empty if it has none of at most that size.
 */
static inline struct cursor build_id_in(const Elf64_Phdr *segment, struct cursor notes, size_t most)
{
    while (segment->p_align <= 4 && cursor_left(&notes)) {
        const uint64_t name_size = cursor_fixed(&notes, 4), size = cursor_fixed(&notes, 4);
        const bool is_id = cursor_fixed(&notes, 4) == NT_GNU_BUILD_ID;
        const struct cursor name = cursor_take(&notes, (name_size + 3) / 4 * 4);
        const struct cursor id = cursor_take(&notes, (size + 3) / 4 * 4);
        if (is_id && !notes.failed && size <= most && name_size == sizeof ELF_NOTE_GNU &&
            chars_equal((const char *)name.at, ELF_NOTE_GNU))
            return cursor_over(id.at, size);
    }
    return (struct cursor){0};
}
