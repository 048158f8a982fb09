/* The code that one child has mapped, as walks of copied stacks want it. */
#pragma once

#include "common/copies/copy_walk.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct place {
    uint64_t start, end;
    struct code_object *object;
    char *path;
};

static pid_t child;
static GArray *places;

static struct elf_file *open_vdso(uint64_t size)
{
    const int fd = memfd_create("vdso", 0);
    return write(fd, (const void *)getauxval(AT_SYSINFO_EHDR), size) < 0 ? NULL
                                                                         : elf_file_adopt(fd);
}

static struct place new_place(uint64_t start, uint64_t end, uint64_t offset, const char *path)
{
    const struct elf_file *file =
        strcmp(path, "[vdso]") ? elf_file_open(path) : open_vdso(end - start);
    uint64_t shift;
    struct place place = {start, end, NULL, g_strdup(path)};
    if (file && elf_file_code_shift(file, offset, end - start, 0, &shift))
        place.object = code_file_place(code_file_new(file), start - offset - shift, true);
    else
        place.object =
            g_memdup2(&(struct code_object){.start = start, .end = end}, sizeof *place.object);
    return place;
}

static const struct place *known_place(uint64_t address)
{
    for (guint i = 0; i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        if (address >= place->start && address < place->end)
            return place;
    }
    return NULL;
}

static const struct code_object *find_code(void *context, uint64_t address)
{
    (void)context;
    const struct place *place = known_place(address);
    return place ? place->object : NULL;
}

static void read_maps(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", child), *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
        char *rest;
        const uint64_t start = strtoull(fields[0], &rest, 16), end = strtoull(rest + 1, NULL, 16);
        if (fields[1][2] != 'x' || (known_place(start) && known_place(end - 1)))
            continue;
        const struct place place =
            new_place(start, end, strtoull(fields[2], NULL, 16), g_strstrip(fields[5]));
        g_array_prepend_val(places, place);
    }
}

static inline void show(const char *label, const struct stack *stack)
{
    fprintf(stderr, "%s:", label);
    for (uint32_t i = 0; i < MIN(stack->depth, 40); i++) {
        const struct place *place = known_place(stack->frames[i]);
        fprintf(stderr, " %s+%#" PRIx64, place ? basename(place->path) : "",
                stack->frames[i] - (place ? place->object->bias : 0));
    }
    fprintf(stderr, "\n");
}
