#include "analyzer/features/trace/walk.h"

#include "analyzer/features/trace/decoder.h"
#include "analyzer/features/trace/scope.h"
#include "common/host/files.h"

enum {
    LONGEST_BLOCK = 4096,
    /* What so many instructions could hold is too much to keep. No real block comes near these. */
    MOST_HELD_ENTRIES = 1 << 18,
    MOST_HELD_BYTES = 1 << 23,
};

struct walk {
    const struct analysis *analysis;
    const struct trace_visitor *visitor;
    struct selection selection;
    struct trace_scope *scope; /* NULL for everything */
    uint64_t instructions_left;
    bool is_at_limit;

    const struct image *image;
    struct trace_decoder *decoder;
    bool has_begun;
    uint32_t judged_thread;
    bool takes_thread;

    uint64_t exec_id;
    uint32_t length;         /* of the block so far, before filtering; 0 between blocks */
    struct trace_entry last; /* its latest instruction */
    bool takes_last, holds_last;
    struct trace_entry block; /* without an instruction until it holds one */
    struct trace_entry *entries;
    uint8_t *bytes;
    size_t entry_count, byte_count;
};

static void visit(struct walk *walk, const struct trace_entry *entry)
{
    const struct trace_visitor *visitor = walk->visitor;
    if (!walk->has_begun && visitor->begin)
        visitor->begin(walk->image, trace_decoder_machine(walk->decoder), visitor->context);
    walk->has_begun = true;
    visitor->visit(entry, visitor->context);
}

static void end_block(struct walk *walk)
{
    if (walk->block.instruction)
        visit(walk, &walk->block);
    for (size_t i = 0; i < walk->entry_count; i++)
        visit(walk, &walk->entries[i]);
    walk->exec_id += walk->length > 0;
    walk->block.instruction = NULL;
    walk->entry_count = walk->byte_count = walk->length = 0;
}

static void hold(struct walk *walk, const struct trace_entry *entry)
{
    struct trace_entry *held = &walk->entries[walk->entry_count++];
    *held = *entry;
    held->exec_id = walk->exec_id;
    if (entry->data) {
        held->data = memcpy(walk->bytes + walk->byte_count, entry->data, entry->size);
        walk->byte_count += entry->size;
    }
}

static bool hold_last_instruction(struct walk *walk)
{
    const struct trace_entry *last = &walk->last;
    if (walk->holds_last)
        return true;
    walk->is_at_limit = !walk->instructions_left;
    if (walk->is_at_limit)
        return false;
    walk->instructions_left--;
    if (!walk->block.instruction)
        walk->block = (struct trace_entry){.kind = ENTRY_BLOCK,
                                           .thread = last->thread,
                                           .exec_id = walk->exec_id,
                                           .address = last->instruction->address};
    walk->block.instruction = last->instruction;
    walk->block.size += last->instruction->length;
    hold(walk, last);
    return walk->holds_last = true;
}

static bool takes_thread(struct walk *walk, uint32_t thread)
{
    if (thread != walk->judged_thread && walk->selection.threads) {
        walk->takes_thread = thread_set_find(walk->selection.threads, walk->image->process,
                                             thread_key(walk->image, thread));
        walk->judged_thread = thread;
    }
    return walk->takes_thread;
}

static void take_instruction(struct walk *walk, const struct trace_entry *entry)
{
    const struct trace_entry *last = &walk->last;
    if (walk->length &&
        (!last->falls_through || last->thread != entry->thread || walk->length == LONGEST_BLOCK ||
         last->instruction->address + last->instruction->length != entry->instruction->address))
        end_block(walk);
    walk->length++;
    walk->last = *entry;
    walk->holds_last = false;
    walk->takes_last = takes_thread(walk, entry->thread) &&
                       (!walk->scope || trace_scope_takes_instruction(walk->scope, entry));
    if (walk->takes_last)
        hold_last_instruction(walk);
}

static void take_access(struct walk *walk, const struct trace_entry *entry)
{
    if ((walk->takes_last ||
         (walk->takes_thread && walk->scope && trace_scope_takes_access(walk->scope, entry))) &&
        hold_last_instruction(walk))
        hold(walk, entry);
}

static void take_event(struct walk *walk, struct trace_entry event)
{
    const bool is_about_all = event.kind == ENTRY_GAP || event.kind == ENTRY_FULL;
    if (event.kind != ENTRY_KERNEL_WRITE || event.thread != walk->last.thread)
        end_block(walk);
    if (event.kind == ENTRY_GAP) {
        g_autofree char *warning =
            g_strdup_printf("incomplete: part of the trace of process %u is damaged or "
                            "missing; the rest was read",
                            walk->image->process->index + 1);
        analysis_warn(walk->analysis, warning);
    }
    const bool is_in_scope = !walk->scope || event.kind != ENTRY_KERNEL_WRITE ||
                             trace_scope_takes_kernel_write(walk->scope, &event);
    if (is_about_all || (takes_thread(walk, event.thread) && is_in_scope))
        hold(walk, &event);
    if (!walk->length)
        end_block(walk);
}

static void take(const struct trace_entry *entry, void *context)
{
    struct walk *walk = context;
    if (walk->is_at_limit)
        return;
    if (walk->entry_count + 2 > MOST_HELD_ENTRIES ||
        walk->byte_count + TRACE_LONGEST_ACCESS > MOST_HELD_BYTES)
        end_block(walk);
    if (entry->kind == ENTRY_INSTRUCTION)
        take_instruction(walk, entry);
    else if (entry->data)
        take_access(walk, entry);
    else
        take_event(walk, *entry);
}

static bool is_over(const struct walk *walk)
{
    return walk->is_at_limit || (walk->visitor->has_enough && *walk->visitor->has_enough);
}

static void read_blocks(struct walk *walk, const struct stream_index *stream)
{
    const GArray *places = stream->side_blocks[BLOCK_TRACE];
    auto_close const int fd = open_regular(stream->file, NULL);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    for (guint i = 0; i < places->len && !is_over(walk); i++) {
        struct cursor records, payload;
        const bool is_read =
            stream_read_block(fd, g_array_index(places, struct block_place, i), buffer, &records);
        for (uint64_t type; is_read && stream_next_record(&records, &type, &payload);)
            if (type == RECORD_TRACE_PIECE)
                trace_decoder_read(walk->decoder, payload);
        if (!is_read || records.failed)
            trace_decoder_lose(walk->decoder);
    }
}

static void walk_image(struct walk *walk, const struct image *image)
{
    struct trace_code *code = trace_code_new(image);
    walk->image = image;
    walk->decoder = trace_decoder_new(code, take, walk);
    walk->has_begun = false;
    walk->exec_id = walk->judged_thread = 0;
    walk->takes_thread = !walk->selection.threads;
    if (walk->scope)
        trace_scope_begin(walk->scope, image);
    read_blocks(walk, image->stream);
    end_block(walk);
    if (walk->has_begun && walk->visitor->end)
        walk->visitor->end(image, walk->visitor->context);
    trace_decoder_free(walk->decoder);
    trace_code_free(code);
}

void trace_walk(const struct analysis *analysis, const struct trace_visitor *visitor)
{
    const size_t limit = analysis_limit(analysis, 0);
    struct walk walk = {.analysis = analysis,
                        .visitor = visitor,
                        .scope = trace_settings_of(analysis)->where
                                     ? trace_scope_new(trace_settings_of(analysis)->where, NULL)
                                     : NULL,
                        .instructions_left = limit ? limit : UINT64_MAX,
                        .entries = g_new(struct trace_entry, MOST_HELD_ENTRIES),
                        .bytes = g_malloc(MOST_HELD_BYTES)};
    walk.selection = analysis_selection(analysis);
    const GPtrArray *processes = analysis->catalog->processes;
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        for (guint j = 0; j < process->images->len && !is_over(&walk); j++) {
            const struct image *image = process->images->pdata[j];
            if (image->stream->side_blocks[BLOCK_TRACE] &&
                selection_takes_process(&walk.selection, process))
                walk_image(&walk, image);
        }
    }
    g_autofree char *unmatched =
        walk.scope && !is_over(&walk) ? trace_scope_unmatched(walk.scope) : NULL;
    if (unmatched)
        analysis_warn(analysis, unmatched);
    for (guint i = 0; unmatched && i < analysis->catalog->objects->len; i++) {
        g_autofree char *problem = load_object_problem(analysis->catalog->objects->pdata[i]);
        if (problem)
            analysis_warn(analysis, problem);
    }
    trace_scope_free(walk.scope);
    selection_clear(&walk.selection);
    g_free(walk.entries);
    g_free(walk.bytes);
}

bool trace_is_available(const struct analysis *analysis, GError **error)
{
    if (!catalog_images_with(analysis->catalog, BLOCK_TRACE))
        return require_single_samples(analysis->catalog->experiments, "-trace", "the trace",
                                      error) &&
               fail(error, FAILURE_USAGE,
                    "there is no trace here; record one with 'collect --trace PROGRAM'");
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind] && kind != FILTER_PROCESS && kind != FILTER_THREAD)
            return fail(error, FAILURE_USAGE,
                        "-%s cannot filter a trace; use -trace_select, -thread_select or "
                        "-process_select",
                        filter_names[kind]);
    return true;
}

GStrv trace_heading(const struct analysis *analysis, const struct image *image,
                    enum trace_machine machine)
{
    g_auto(GStrv) command = disclosed_words(analysis, image->stream->command);
    g_autofree char *arguments = g_strjoinv(" ", command + (*command != NULL));
    return g_strdupv((char *[]){"TRACERGRIND_VERSION", "1.4", "ARCH",
                                (char *)trace_machine_name(machine), "PROGRAM",
                                *command ? *command : "", "ARGS", arguments, NULL});
}

GArray *trace_libraries(const struct image *image)
{
    GArray *libraries = g_array_new(false, false, sizeof(struct trace_library));
    for (guint i = 0; i < image->stream->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(image->stream->mappings, struct mapping, i);
        if (mapping->file.kind != MAPPING_ELF)
            continue;
        struct load_object *object = image->objects[i];
        struct trace_library library = {mapping->file.path, mapping->start, mapping->end};
        GElf_Shdr text;
        if (load_object_architecture(object) && elf_file_section(object->file, ".text", &text)) {
            library.start = text.sh_addr + mapping->bias;
            library.end = library.start + text.sh_size;
        }
        g_array_append_val(libraries, library);
    }
    return libraries;
}
