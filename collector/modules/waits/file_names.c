#include "collector/modules/waits/file_names.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"
#include "common/format/wait_format.h"

#include <sys/socket.h>

enum { REMEMBERED = 4096, NUMBER_BITS = 55 };

struct name {
    enum file_kind kind;
    uint32_t socket_type;
    size_t size; /* 0 for none */
};

/* The lock guards the rest. A wrapper may be running on a stack with no room for a path. */
static struct lock lock;
static union {
    char text[PATH_MAX];
    struct sockaddr_storage address;
} room;
static uint64_t
    recorded[REMEMBERED]; /* a number plus its stream's; one that drops out is repeated */

static uint64_t enter(void)
{
    const uint64_t mask = signals_block_all();
    lock_take(&lock);
    return mask;
}

static uint64_t record(struct name name)
{
    uint64_t hash = mix64(name.kind + ((uint64_t)name.socket_type << 8));
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ (uint8_t)room.text[i]) * UINT64_C(0x100000001b3);
    const uint64_t number = IO_FIRST_FILE + (mix64(hash) >> (64 - NUMBER_BITS));
    uint64_t *const known = &recorded[number % REMEMBERED];
    if (*known == number + runtime.stream_number)
        return number;
    const struct process_fields fields = {
        RECORD_FILE, 3, 1, {number, name.kind, name.socket_type}, {{room.text, name.size}}};
    if (!write_process_record(&runtime.writer, fields))
        return IO_UNKNOWN;
    *known = number + runtime.stream_number;
    return number;
}

static uint64_t leave(uint64_t mask, struct name name)
{
    const uint64_t number = name.size ? record(name) : IO_UNKNOWN;
    lock_release(&lock);
    signals_restore(mask);
    return number;
}

static struct name socket_name(int fd, enum file_kind kind, size_t size)
{
    uint32_t type = 0;
    SYS(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return (struct name){kind, type, size};
}

static struct name read_address(int fd, enum file_kind kind)
{
    socklen_t size = sizeof room.address;
    const bool is_peer = kind == FILE_PEER;
    const bool has_address = (is_peer ? SYS(SYS_getpeername, fd, &room.address, &size)
                                      : SYS(SYS_getsockname, fd, &room.address, &size)) == 0 &&
                             size > sizeof(sa_family_t) && size <= sizeof room.address;
    return has_address ? socket_name(fd, kind, size) : (struct name){0};
}

static struct name read_link(int fd)
{
    char space[48];
    struct chars link = chars_in(space, sizeof space);
    chars_add(&link, "/proc/thread-self/fd/");
    chars_add_number(&link, (uint64_t)fd);
    const long size = SYS(SYS_readlinkat, AT_FDCWD, link.start, room.text, sizeof room.text);
    return (struct name){FILE_PATH, 0, size > 0 ? (size_t)size : 0};
}

uint64_t name_descriptor(int fd, bool is_socket, bool is_accepted)
{
    const uint64_t mask = enter();
    struct name name = is_socket && !is_accepted ? read_address(fd, FILE_PEER) : (struct name){0};
    if (is_socket && !name.size)
        name = read_address(fd, is_accepted ? FILE_ACCEPTED : FILE_BOUND);
    return leave(mask, name.size ? name : read_link(fd));
}

/* Returns its length, or 0. It may end just before memory that cannot be read. */
static size_t copy_text(uintptr_t address)
{
    enum { PIECE = 256 };
    for (size_t done = 0; done + PIECE <= sizeof room.text;) {
        const size_t left = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        const size_t end = done + (left < PIECE ? left : PIECE);
        if (!memory_read(address + done, room.text + done, end - done))
            break;
        for (; done < end; done++)
            if (!room.text[done])
                return done;
    }
    return 0;
}

uint64_t name_path(const char *path)
{
    const uint64_t mask = enter();
    return leave(mask, (struct name){FILE_PATH, 0, copy_text((uintptr_t)path)});
}

uint64_t name_destination(int fd, const void *address, size_t size)
{
    const uint64_t mask = enter();
    const bool is_read =
        size <= sizeof room.address && memory_read((uintptr_t)address, &room.address, size);
    return leave(mask, socket_name(fd, FILE_PEER, is_read ? size : 0));
}

void names_after_fork(void)
{
    lock = (struct lock){0};
}
