#include "tests/unit/unwind_process.h"

#include "common/unwind/effect.h"

#include <dlfcn.h>
#include <link.h>

static struct code_object objects[64];
static size_t object_count;

#ifdef DECODER_SONAME
static void *decoder;

static void *find_in_decoder(const char *name)
{
    return dlsym(decoder, name);
}
#endif

bool unwinder_init(void)
{
#ifdef DECODER_SONAME
    decoder = dlopen(DECODER_SONAME, RTLD_NOW);
    effect_init(find_in_decoder);
    return decoder;
#else
    return true;
#endif
}

static int describe_if_holding(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    struct code_object object = {.identity = object_count + 1};
    uint64_t index = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        const uint64_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_EH_FRAME)
            index = start;
        if (header->p_type != PT_LOAD || object.segment_count == MAX_SEGMENTS)
            continue;
        object.start = object.segment_count ? object.start : start;
        object.end = start + header->p_memsz;
        object.executable_segments |= (header->p_flags & PF_X) << object.segment_count;
        object.segments[object.segment_count++] =
            (struct span){(const uint8_t *)start, start, header->p_filesz};
    }
    if (!code_object_segment(&object, (uint64_t)address))
        return 0;
    const struct span *segment = index ? code_object_segment(&object, index) : NULL;
    if (segment && frame_index_init(&object.index, segment, index))
        object.frames = *segment;
    objects[object_count++] = object;
    return 1;
}

struct code_object *loaded_object_at(uint64_t address)
{
    for (size_t i = 0; i < object_count; i++)
        if (code_object_segment(&objects[i], address))
            return &objects[i];
    return object_count < COUNT_OF(objects) && dl_iterate_phdr(describe_if_holding, (void *)address)
               ? &objects[object_count - 1]
               : NULL;
}

struct code_object *loaded_library(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0
               ? loaded_object_at((uint64_t)map->l_ld)
               : NULL;
}

static const struct code_object *find_code(struct walk_target *target, uint64_t address,
                                           bool is_guess)
{
    (void)target, (void)is_guess;
    return loaded_object_at(address);
}

struct walk_target loaded_target(void)
{
    return (struct walk_target){.find_code = find_code};
}
