#include "analyzer/symbols/go_frames.h"

#include "analyzer/symbols/dwarf_lines.h"

enum { DEEPEST_INLINING = 256 }; /* a damaged table may go round in a circle */

struct source_place go_source_place(const struct go_table *table, GHashTable *files,
                                    uint64_t address)
{
    struct go_function function;
    const struct go_place place = table && go_function_at(table, address, &function)
                                      ? go_place_at(table, &function, address)
                                      : (struct go_place){0};
    return place.path
               ? (struct source_place){source_files_intern(files, place.path, NULL), place.line}
               : (struct source_place){0};
}

static void add_caller(GArray *frames, const char *name, uint32_t first_line,
                       struct source_place place)
{
    const struct source_frame frame = {{.name = name, .declared = {place.file, first_line}}, place};
    g_array_prepend_val(frames, frame);
}

bool go_source_frames(const struct go_table *table, GHashTable *files, uint64_t address,
                      GArray *frames)
{
    struct go_function function;
    if (!table || !go_function_at(table, address, &function) ||
        !go_place_at(table, &function, address).path)
        return false;
    g_array_set_size(frames, 0);
    for (struct go_inlined_call call;
         frames->len < DEEPEST_INLINING && go_inlined_at(table, &function, address, &call);
         address = call.call_address)
        add_caller(frames, call.name, call.first_line, go_source_place(table, files, address));
    add_caller(frames, function.name, function.first_line, go_source_place(table, files, address));
    return true;
}
