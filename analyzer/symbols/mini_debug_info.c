#include "analyzer/symbols/mini_debug_info.h"

#include "common/host/files.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

/* Symbols shrink to about an eighth, and a browser's take some tens of megabytes. */
enum { MOST_EXPANSION = 64, MOST_PADDING = 8 << 20, LARGEST = 1 << 30 };

struct elf_file *mini_debug_info_open(const struct elf_file *file)
{
    const struct span packed = elf_file_section_span(file, ".gnu_debugdata");
    const int fd = packed.size ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    const size_t most = MIN(MOST_PADDING + MOST_EXPANSION * packed.size, LARGEST);
    /* Only the pages that are written cost anything. */
    void *room = fd >= 0 && ftruncate(fd, (off_t)most) == 0
                     ? mmap(NULL, most, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    uint64_t most_memory = LARGEST;
    size_t taken = 0, size = 0;
    const bool is_unpacked =
        room != MAP_FAILED && lzma_stream_buffer_decode(&most_memory, 0, NULL, packed.bytes, &taken,
                                                        packed.size, room, &size, most) == LZMA_OK;
    if (room != MAP_FAILED)
        munmap(room, most);
    if (is_unpacked && ftruncate(fd, (off_t)size) == 0)
        return elf_file_adopt(fd);
    close_descriptor(&fd);
    return NULL;
}
