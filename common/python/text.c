#include "common/python/text.h"

enum { IS_COMPACT = 1 << 3, IS_ASCII = 1 << 4, LONGEST_CHARACTER = 4 };

/* An instance of a subclass is not compact: a pointer to its characters takes their place. */
struct python_text text_view(const struct layout *layout, struct reader *reader, uint64_t address)
{
    const uint8_t *header = reader_view(reader, address, layout->text.ascii);
    if (!header)
        return (struct python_text){0};
    const uint32_t state = (uint32_t)int_in(header, layout->text.state) >> layout->text.kind_shift,
                   width = state % IS_COMPACT;
    const uint64_t length = word_in(header, layout->text.length);
    if (length > LARGEST_VIEW || (width != 1 && width != 2 && width != 4))
        return (struct python_text){0};
    const uint64_t start = !(state & IS_COMPACT) ? reader_word(reader, address + layout->text.other)
                           : state & IS_ASCII    ? address + layout->text.ascii
                                                 : address + layout->text.other;
    return (struct python_text){reader_view(reader, start, length * width), length * width, width};
}

size_t text_encode(struct python_text text, char *out, size_t room)
{
    struct cursor characters = cursor_over(text.bytes, text.bytes ? text.size : 0);
    size_t size = 0;
    while (cursor_left(&characters) && size + LONGEST_CHARACTER <= room) {
        const uint64_t code = cursor_fixed(&characters, text.width);
        const bool is_one_byte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
        unsigned more = is_one_byte ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        out[size++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            out[size++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    return size;
}
