/* memcpy and its kin. Each is charged with the bytes that a loop over single characters would use.
 *
 * That is worked out after the call, when its memory has proved readable. A program may still have
 * something else under such a name, so no address is trusted. */
#include "collector/tracer/communication/access.h"
#include "collector/tracer/communication/routines.h"
#include "collector/tracer/machine.h"

enum { SMALLEST_PAGE = 4096, WIDE = 4 };

struct reader {
    Addr at;
    size_t readable; /* bytes from there that are known to be */
    size_t width;
};

/* False at memory that cannot be read. */
static inline bool read_character(struct reader *reader, uint32_t *character)
{
    if (reader->readable < reader->width) {
        if (!reader->at || !is_readable(reader->at, reader->width))
            return false;
        reader->readable = VG_PGROUNDUP(reader->at + reader->width) - reader->at;
    }
    *character = reader->width == 1 ? *(const uint8_t *)reader->at : *(const uint32_t *)reader->at;
    reader->at += reader->width;
    reader->readable -= reader->width;
    return true;
}

size_t comm_string_length(Addr string, size_t width, size_t most)
{
    struct reader reader = {string, 0, width};
    size_t length = 0;
    for (uint32_t character; length < most && read_character(&reader, &character) && character;)
        length++;
    return length;
}

static size_t bound(const struct routine_call *call, unsigned argument)
{
    return call->routine->is_bounded ? call->arguments[argument] : SIZE_MAX;
}

static size_t length_of(const struct routine_call *call, Addr string, size_t most)
{
    return comm_string_length(string, call->routine->width, most);
}

/* With its NUL, unless the bound comes first. */
static size_t terminated(size_t length, size_t most)
{
    return length < most ? length + 1 : most;
}

static void count(const struct routine_call *call, Addr address, size_t characters, bool is_write)
{
    const size_t size = characters * call->routine->width;
    if (size <= SMALLEST_PAGE || VG_(am_is_valid_for_client)(address, size, VKI_PROT_NONE))
        comm_count(call->caller, address, size, is_write);
}

static void count_read(const struct routine_call *call, unsigned argument, size_t characters)
{
    count(call, call->arguments[argument], characters, false);
}

static void count_write(const struct routine_call *call, unsigned argument, size_t characters)
{
    count(call, call->arguments[argument], characters, true);
}

/* Returns its length. */
static size_t count_string(const struct routine_call *call, unsigned argument, size_t most)
{
    const size_t length = length_of(call, call->arguments[argument], most);
    count_read(call, argument, terminated(length, most));
    return length;
}

/* From the first argument to the character that the result points at. */
static size_t distance_to_result(const struct routine_call *call)
{
    return (call->result - call->arguments[0]) / call->routine->width;
}

static void end_memcpy(const struct routine_call *call)
{
    count_read(call, 1, call->arguments[2]);
    count_write(call, 0, call->arguments[2]);
}

static void end_bcopy(const struct routine_call *call)
{
    count_read(call, 0, call->arguments[2]);
    count_write(call, 1, call->arguments[2]);
}

static void end_memccpy(const struct routine_call *call)
{
    const size_t size = call->result ? distance_to_result(call) : call->arguments[3];
    count_read(call, 1, size);
    count_write(call, 0, size);
}

static void end_memset(const struct routine_call *call)
{
    count_write(call, 0, call->arguments[2]);
}

static void end_bzero(const struct routine_call *call)
{
    count_write(call, 0, call->arguments[1]);
}

static uint32_t folded(uint32_t character)
{
    return character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character;
}

static inline void count_comparison(const struct routine_call *call, bool stops_at_nul,
                                    bool ignores_case)
{
    const size_t width = call->routine->width, most = bound(call, 2);
    struct reader first = {call->arguments[0], 0, width}, second = {call->arguments[1], 0, width};
    size_t compared = 0;
    for (uint32_t x, y;
         compared < most && read_character(&first, &x) && read_character(&second, &y);) {
        compared++;
        if ((ignores_case ? folded(x) != folded(y) : x != y) || (stops_at_nul && !x))
            break;
    }
    count_read(call, 0, compared);
    count_read(call, 1, compared);
}

static void end_memcmp(const struct routine_call *call)
{
    count_comparison(call, false, false);
}

static void end_strcmp(const struct routine_call *call)
{
    count_comparison(call, true, false);
}

static void end_strcasecmp(const struct routine_call *call)
{
    count_comparison(call, true, true);
}

static void end_memchr(const struct routine_call *call)
{
    count_read(call, 0, call->result ? distance_to_result(call) + 1 : call->arguments[2]);
}

static void end_memrchr(const struct routine_call *call)
{
    const size_t unread = call->result ? distance_to_result(call) : 0;
    count(call, call->arguments[0] + unread, call->arguments[2] - unread, false);
}

static void end_memmem(const struct routine_call *call)
{
    count_read(call, 0,
               call->result ? distance_to_result(call) + call->arguments[3] : call->arguments[1]);
    count_read(call, 2, call->arguments[3]);
}

static void end_strlen(const struct routine_call *call)
{
    count_read(call, 0, terminated(call->result, bound(call, 1)));
}

static void end_strchr(const struct routine_call *call)
{
    count_string(call, 0, call->result ? distance_to_result(call) + 1 : SIZE_MAX);
}

static void end_strrchr(const struct routine_call *call)
{
    count_string(call, 0, SIZE_MAX);
}

static void end_strspn(const struct routine_call *call)
{
    count_read(call, 0, call->result + 1);
    count_string(call, 1, SIZE_MAX);
}

static void end_strpbrk(const struct routine_call *call)
{
    end_strchr(call);
    count_string(call, 1, SIZE_MAX);
}

static void end_strstr(const struct routine_call *call)
{
    const size_t needle = count_string(call, 1, SIZE_MAX);
    count_string(call, 0, call->result ? distance_to_result(call) + needle : SIZE_MAX);
}

/* With a bound it pads the rest. */
static void end_strcpy(const struct routine_call *call)
{
    const size_t length = count_string(call, 1, bound(call, 2));
    count_write(call, 0, call->routine->is_bounded ? call->arguments[2] : length + 1);
}

static void end_strcat(const struct routine_call *call)
{
    const size_t added = count_string(call, 1, bound(call, 2)),
                 whole = length_of(call, call->arguments[0], SIZE_MAX),
                 before = whole > added ? whole - added : 0;
    count_read(call, 0, before + 1);
    count(call, call->arguments[0] + before * call->routine->width, added + 1, true);
}

static void end_strdup(const struct routine_call *call)
{
    const size_t length = count_string(call, 0, bound(call, 1));
    if (!call->result)
        return;
    comm_allocate(call->result, (length + 1) * call->routine->width);
    count(call, call->result, length + 1, true);
}

// clang-format off
#define UNBOUNDED(bytes, function, symbols) {symbols, .end = (function), .width = (bytes)}
#define BOUNDED(bytes, function, symbols) {symbols, .end = (function), .width = (bytes), .is_bounded = true}

const struct routine string_routines[] = {
    BOUNDED(1, end_memcpy, "memcpy memmove mempcpy __mempcpy __memcpy_chk __memmove_chk __mempcpy_chk "),
    BOUNDED(WIDE, end_memcpy, "wmemcpy wmemmove wmempcpy __wmemcpy_chk __wmemmove_chk __wmempcpy_chk "),
    BOUNDED(1, end_bcopy, "bcopy "),
    BOUNDED(1, end_memccpy, "memccpy "),
    BOUNDED(1, end_memset, "memset __memset_chk "),
    BOUNDED(WIDE, end_memset, "wmemset __wmemset_chk "),
    BOUNDED(1, end_bzero, "bzero explicit_bzero __explicit_bzero_chk "),
    BOUNDED(1, end_memcmp, "memcmp bcmp __memcmpeq "),
    BOUNDED(WIDE, end_memcmp, "wmemcmp "),
    UNBOUNDED(1, end_strcmp, "strcmp "),
    UNBOUNDED(WIDE, end_strcmp, "wcscmp "),
    BOUNDED(1, end_strcmp, "strncmp "),
    BOUNDED(WIDE, end_strcmp, "wcsncmp "),
    UNBOUNDED(1, end_strcasecmp, "strcasecmp strcasecmp_l "),
    BOUNDED(1, end_strcasecmp, "strncasecmp strncasecmp_l "),
    BOUNDED(1, end_memchr, "memchr rawmemchr "),
    BOUNDED(WIDE, end_memchr, "wmemchr "),
    BOUNDED(1, end_memrchr, "memrchr "),
    BOUNDED(1, end_memmem, "memmem "),
    UNBOUNDED(1, end_strlen, "strlen "),
    UNBOUNDED(WIDE, end_strlen, "wcslen "),
    BOUNDED(1, end_strlen, "strnlen "),
    BOUNDED(WIDE, end_strlen, "wcsnlen "),
    UNBOUNDED(1, end_strchr, "strchr strchrnul "),
    UNBOUNDED(WIDE, end_strchr, "wcschr wcschrnul "),
    UNBOUNDED(1, end_strrchr, "strrchr "),
    UNBOUNDED(WIDE, end_strrchr, "wcsrchr "),
    UNBOUNDED(1, end_strspn, "strspn strcspn "),
    UNBOUNDED(1, end_strpbrk, "strpbrk "),
    UNBOUNDED(1, end_strstr, "strstr strcasestr "),
    UNBOUNDED(WIDE, end_strstr, "wcsstr "),
    UNBOUNDED(1, end_strcpy, "strcpy stpcpy __strcpy_chk __stpcpy_chk "),
    UNBOUNDED(WIDE, end_strcpy, "wcscpy wcpcpy __wcscpy_chk "),
    BOUNDED(1, end_strcpy, "strncpy stpncpy __strncpy_chk __stpncpy_chk "),
    BOUNDED(WIDE, end_strcpy, "wcsncpy wcpncpy __wcsncpy_chk "),
    UNBOUNDED(1, end_strcat, "strcat __strcat_chk "),
    UNBOUNDED(WIDE, end_strcat, "wcscat __wcscat_chk "),
    BOUNDED(1, end_strcat, "strncat __strncat_chk "),
    BOUNDED(WIDE, end_strcat, "wcsncat __wcsncat_chk "),
    UNBOUNDED(1, end_strdup, "strdup "),
    UNBOUNDED(WIDE, end_strdup, "wcsdup "),
    BOUNDED(1, end_strdup, "strndup "),
    {0},
};
// clang-format on
