#include "common/base/where.h"

#include "common/base/chars.h"

#define OPERATOR "operator"

/* What follows the first `length` characters of `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] != prefix[i])
            return NULL;
    return text + length;
}
#define AFTER(text, literal) after(text, literal, sizeof(literal) - 1)

/* Steps over one character, or over an operator's name, whose signs are no brackets. */
static const char *step(const char *at, int *depth)
{
    const char *signs = AFTER(at, OPERATOR);
    if (signs) {
        while (chars_has("<>=-", *signs))
            signs++;
        return signs;
    }
    *depth += chars_has("<([", *at) - (*depth && chars_has(">)]", *at));
    return at + 1;
}

/* Returns what follows the number, or NULL. */
static const char *read_address(const char *text, uint64_t *address)
{
    if (text[0] != '0' || !chars_has("xX", text[1]))
        return NULL;
    const char *at = text + 2;
    for (*address = 0; chars_has("0123456789abcdefABCDEF", *at); at++) {
        if (*address >> 60)
            return NULL;
        *address = *address << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | ' ') - 'a' + 10);
    }
    return at > text + 2 ? at : NULL;
}

static const char *read_range(struct where_item *item)
{
    const char *dash = read_address(item->text, &item->first);
    if (!dash || *dash != '-' ||
        read_address(dash + 1, &item->last) != item->text + item->text_length)
        return "give a range as two hexadecimal addresses, such as 0x401000-0x401fff";
    return item->first > item->last
               ? "the range ends before it starts; give the lower address first"
               : NULL;
}

/* The plus sign of operator+ and operator++ is part of the name. */
static bool asks_for_callees(const char *start, const char *end)
{
    const char *signs = end;
    while (signs > start && signs[-1] == '+')
        signs--;
    const size_t length = sizeof OPERATOR - 1;
    const bool is_operator = (size_t)(signs - start) >= length && AFTER(signs - length, OPERATOR) &&
                             (signs - length == start || signs[-1 - (ptrdiff_t)length] == ':');
    return end - signs > (is_operator ? 2 : 0);
}

static bool has_unknown_prefix(const struct where_item *item)
{
    size_t length = 0;
    while (length < item->name_length && item->name[length] >= 'a' && item->name[length] <= 'z')
        length++;
    return length < item->name_length && item->name[length] == ':' && item->name[length + 1] != ':';
}

/* Returns the problem. */
static const char *classify(struct where_item *item)
{
    const char *const end = item->text + item->text_length;
    const char *object = AFTER(item->text, "object:"), *data = AFTER(item->text, "data:");
    if (*item->text >= '0' && *item->text <= '9') {
        item->kind = WHERE_RANGE;
        return read_range(item);
    }
    const bool has_plus = asks_for_callees(item->text, end);
    if (object && *object != ':') {
        item->kind = WHERE_OBJECT;
        item->name = object;
    } else if (data && *data != ':') {
        item->kind = WHERE_DATA;
        item->name = data;
    } else if (has_plus) {
        item->kind = WHERE_CALLEES;
    }
    item->name_length = (size_t)(end - item->name) - (item->kind == WHERE_CALLEES);
    if (item->kind == WHERE_DATA && has_plus)
        return "only a function has callees; leave out the +";
    if (!item->name_length)
        return "a name is missing; give FUNCTION, FUNCTION+, object:NAME, data:NAME or 0xA-0xB";
    return item->name == item->text && has_unknown_prefix(item)
               ? "its prefix is unknown; give object:NAME, data:NAME, or a function's name alone"
               : NULL;
}

bool where_next(const char **list, struct where_item *item)
{
    const char *start = *list;
    if (!start)
        return false;
    while (*start == ' ')
        start++;
    const char *end = start;
    int depth = 0;
    while (*end && (*end != ',' || depth))
        end = step(end, &depth);
    *list = *end ? end + 1 : NULL;
    while (end > start && end[-1] == ' ')
        end--;
    const size_t length = (size_t)(end - start);
    *item = (struct where_item){WHERE_FUNCTION, start, start, length, length, 0, 0, NULL};
    item->problem = depth ? "a bracket is not closed; close it, or give the name without that part"
                          : classify(item);
    return true;
}

bool where_check(const char *list, struct where_item *bad)
{
    while (where_next(&list, bad))
        if (bad->problem)
            return false;
    return true;
}

/* Whether the rest of a name only qualifies what came before it. */
static bool is_decoration(const char *rest)
{
    int depth = 0;
    if (*rest == '.' || *rest == '@')
        return true;
    if (*rest && !chars_has("<([", *rest) && !(*rest == ' ' && (rest[-1] == ')' || rest[1] == '[')))
        return false;
    for (; *rest; rest = step(rest, &depth))
        if (!depth && *rest == ':')
            return false; /* it was the scope of something else */
    return true;
}

bool where_names_symbol(const struct where_item *item, const char *name)
{
    int depth = 0;
    for (const char *at = name; *at; at = step(at, &depth)) {
        /* clang puts a function's name before those of its static variables. */
        const char *rest =
            at == name || (!depth && (at[-1] == ' ' || (at[-1] == '.' && item->kind == WHERE_DATA)))
                ? after(at, item->name, item->name_length)
                : NULL;
        if (rest && (at == name || at[-1] == '.' || *rest) && is_decoration(rest))
            return true;
    }
    return false;
}

static bool starts_base_name(const char *text, const char *name, size_t length)
{
    const char *rest = after(text, name, length);
    if (!rest || (*rest && *rest != '.' && *rest != '-'))
        return false;
    while (*rest && *rest != '/')
        rest++;
    return !*rest;
}

/* A path has had its links resolved, so ldd's /lib/libz.so.1 may be /usr/lib/libz.so.1.2.13. */
bool where_names_object(const struct where_item *item, const char *path)
{
    const char *base = chars_base_name(path), *in_usr = AFTER(path, "/usr");
    const bool is_from_here = item->name_length > 2 && AFTER(item->name, "./");
    const size_t skipped = is_from_here ? 2 : 0;
    return starts_base_name(base, item->name + skipped, item->name_length - skipped) ||
           starts_base_name(path, item->name, item->name_length) ||
           (in_usr && *in_usr == '/' && starts_base_name(in_usr, item->name, item->name_length));
}
