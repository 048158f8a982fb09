#include "common/hotspot/facts.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

static uint8_t *put_text(uint8_t *out, const char *text)
{
    const size_t length = text ? chars_length(text) : 0;
    const size_t size = length < MAX_FACT_TEXT ? length : MAX_FACT_TEXT;
    out = put_varint(out, size);
    if (size)
        __builtin_memcpy(out, text, size);
    return out + size;
}

uint8_t *java_put_name(uint8_t *out, enum java_fact kind, uint32_t number, const char *name)
{
    return put_text(put_varint(put_varint(out, kind), number), name);
}

uint8_t *java_put_paths(uint8_t *out, const char *folder, const char *class_path)
{
    return put_text(put_text(put_varint(out, JAVA_FACT_PATHS), folder), class_path);
}

uint8_t *java_put_class(uint8_t *out, uint32_t number, const char *signature, const char *file)
{
    return put_text(java_put_name(out, JAVA_FACT_CLASS, number, signature), file);
}

struct line_writer java_put_method(uint8_t *out, uint32_t number, uint32_t class, const char *name,
                                   const char *descriptor)
{
    char text[MAX_FACT_TEXT];
    struct chars whole = chars_in(text, sizeof text);
    chars_add(&whole, name ? name : "");
    chars_add(&whole, ".");
    chars_add(&whole, descriptor ? descriptor : "");
    uint8_t *head = put_varint(put_varint(put_varint(out, JAVA_FACT_METHOD), number), class);
    return (struct line_writer){.end = put_text(head, text), .limit = out + MAX_RECORD_TEXT_SIZE};
}

bool java_put_line(struct line_writer *lines, uint64_t start, uint64_t line)
{
    const bool is_cut = lines->limit - lines->end < 4 * MAX_VARINT_SIZE;
    lines->end = put_varint(lines->end, zigzag(start - lines->start));
    lines->end = put_varint(lines->end, zigzag((is_cut ? 0 : line) - lines->line));
    lines->start = start;
    lines->line = line;
    return !is_cut;
}
