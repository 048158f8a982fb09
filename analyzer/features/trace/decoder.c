#include "analyzer/features/trace/decoder.h"

enum { MOST_SITES = 1 << 22 }; /* far more than the bytes between two restarts can fill */

struct step {
    struct trace_instruction *instruction;
    uint32_t first_site, end_site; /* among the decoder's */
};

struct site_state {
    struct trace_site last;
    uint32_t size; /* of the whole access */
    bool is_write;
};

struct shape {
    uint32_t first_step, steps;
    struct trace_successors successors;
};

struct trace_decoder {
    struct trace_code *code;
    trace_consumer *consume;
    void *context;
    enum { BEFORE_START, IN_STEP, IN_GAP } state;
    enum trace_machine machine;
    uint64_t next_piece;
    struct cursor words; /* of the piece in hand */
    /* The rest begins anew at a restart. */
    GArray *shapes, *steps, *sites; /* shape 0 stands for the start */
    uint32_t last_shape, thread, depth;
    uint64_t address; /* of the last word */
    uint64_t memory[TRACE_MEMORY_WORDS];
};

struct trace_decoder *trace_decoder_new(struct trace_code *code, trace_consumer *consume,
                                        void *context)
{
    struct trace_decoder *decoder = g_new0(struct trace_decoder, 1);
    decoder->code = code;
    decoder->consume = consume;
    decoder->context = context;
    decoder->shapes = g_array_new(false, true, sizeof(struct shape));
    decoder->steps = g_array_new(false, false, sizeof(struct step));
    decoder->sites = g_array_new(false, false, sizeof(struct site_state));
    return decoder;
}

void trace_decoder_free(struct trace_decoder *decoder)
{
    g_array_unref(decoder->shapes);
    g_array_unref(decoder->steps);
    g_array_unref(decoder->sites);
    g_free(decoder);
}

static void restart(struct trace_decoder *decoder)
{
    g_array_set_size(decoder->shapes, 0);
    g_array_set_size(decoder->shapes, 1);
    g_array_set_size(decoder->steps, 0);
    g_array_set_size(decoder->sites, 0);
    decoder->last_shape = decoder->thread = decoder->depth = 0;
    decoder->address = 0;
    memset(decoder->memory, 0, sizeof decoder->memory);
    decoder->state = IN_STEP;
}

static bool read_sites(struct trace_decoder *decoder, struct cursor *in)
{
    for (uint64_t count = cursor_varint(in); count; count--) {
        const uint64_t word = cursor_varint(in), size = word >> 1;
        if (!size || size > TRACE_LONGEST_ACCESS || decoder->sites->len > MOST_SITES)
            return false;
        for (uint32_t offset = 0; offset < size; offset += 8) {
            const struct site_state site = {trace_site_at(offset, (uint32_t)size), (uint32_t)size,
                                            word & 1};
            g_array_append_val(decoder->sites, site);
        }
    }
    return !in->failed;
}

static bool read_shape(struct trace_decoder *decoder, struct cursor *in)
{
    const uint64_t time = cursor_varint(in);
    uint64_t address = cursor_varint(in);
    const struct shape shape = {.first_step = decoder->steps->len,
                                .steps = (uint32_t)cursor_fixed(in, 1)};
    for (uint32_t i = 0; i < shape.steps; i++) {
        const struct cursor bytes = cursor_string(in);
        const size_t length = cursor_left(&bytes);
        const uint32_t first_site = decoder->sites->len;
        if (!length || length > TRACE_LONGEST_INSTRUCTION || !read_sites(decoder, in))
            return false;
        const struct step step = {trace_code_find(decoder->code, decoder->machine,
                                                  (struct span){bytes.at, address, length}, time),
                                  first_site, decoder->sites->len};
        g_array_append_val(decoder->steps, step);
        address += length;
    }
    g_array_append_val(decoder->shapes, shape);
    return shape.steps;
}

static uint64_t read_difference(struct cursor *in, unsigned half)
{
    const unsigned code = half & TAG_LENGTH_MASK, length = code + (code == TAG_LENGTH_MASK);
    uint64_t bytes;
    if (cursor_left(in) < sizeof bytes)
        return cursor_fixed(in, length);
    memcpy(&bytes, in->at, sizeof bytes); /* a load of fixed size is much the faster */
    in->at += length;
    return bytes & trace_site_at(0, length).mask;
}

static uint64_t chosen(struct trace_guesses guesses, unsigned half)
{
    return half & TAG_SECOND_GUESS ? guesses.second : guesses.first;
}

/* Leaves it in the site. False if it did not happen. */
static bool read_word(struct trace_decoder *decoder, struct trace_site *site)
{
    struct cursor *in = &decoder->words;
    const unsigned tag = (unsigned)cursor_fixed(in, 1), high = tag >> TAG_DATA_SHIFT;
    if (tag == TAG_NO_ACCESS)
        return false;
    const uint64_t guess = chosen(trace_guess_address(site, decoder->address), tag);
    trace_learn_address(site, decoder->address, guess + unzigzag(read_difference(in, tag)));
    decoder->address = site->address;
    const struct trace_guesses guesses = trace_guess_word(site, decoder->memory);
    trace_learn_word(site, decoder->memory, guesses,
                     (chosen(guesses, high) ^ read_difference(in, high)) & site->mask);
    return !in->failed;
}

/* Returns the number of its sites. */
static uint32_t read_access(struct trace_decoder *decoder, struct site_state *sites,
                            struct trace_entry entry)
{
    const uint32_t count = (sites->size + 7) / 8;
    uint64_t data[TRACE_LONGEST_ACCESS / 8];
    bool has_happened = true;
    for (uint32_t i = 0; i < count; i++) {
        has_happened &= read_word(decoder, &sites[i].last);
        data[i] = sites[i].last.word;
    }
    entry.kind = sites->is_write ? ENTRY_WRITE : ENTRY_READ;
    entry.address = sites->last.address;
    entry.size = sites->size;
    entry.data = (const uint8_t *)data;
    if (has_happened)
        decoder->consume(&entry, decoder->context);
    return count;
}

static const struct shape *read_which_shape(struct trace_decoder *decoder, struct cursor *in,
                                            unsigned how)
{
    struct shape *shapes = (struct shape *)decoder->shapes->data;
    struct trace_successors *successors = &shapes[decoder->last_shape].successors;
    const uint64_t number = how == RUN_LATEST_SUCCESSOR    ? successors->latest
                            : how == RUN_EARLIER_SUCCESSOR ? successors->earlier
                            : how == RUN_NUMBERED          ? cursor_varint(in)
                                                           : 0;
    if (!number || number >= decoder->shapes->len)
        return NULL;
    decoder->last_shape = (uint32_t)number;
    trace_learn_successor(successors, decoder->last_shape);
    return &shapes[number];
}

static bool read_run(struct trace_decoder *decoder, struct cursor *in, unsigned operation)
{
    const struct shape *shape = read_which_shape(decoder, in, operation & RUN_SHAPE_MASK);
    const unsigned change = operation & RUN_DEPTH_MASK;
    decoder->depth = change == RUN_AT_DEPTH
                         ? (uint32_t)cursor_varint(in)
                         : decoder->depth + (change == RUN_DEEPER) - (change == RUN_SHALLOWER);
    if (!shape)
        return false;
    const struct step *steps = &g_array_index(decoder->steps, struct step, shape->first_step);
    const bool is_part = operation & RUN_IS_PART;
    const uint64_t first = is_part ? cursor_fixed(in, 1) : 0;
    const uint64_t end = is_part ? cursor_fixed(in, 1) : shape->steps;
    const uint64_t end_site = is_part ? steps->first_site + cursor_varint(in) : UINT64_MAX;
    if (in->failed || first >= end || end > shape->steps)
        return false;
    for (uint64_t i = first; i < end && !decoder->words.failed; i++) {
        struct trace_entry entry = {.kind = ENTRY_INSTRUCTION,
                                    .falls_through = i + 1 < end || operation & RUN_FALLS_THROUGH,
                                    .thread = decoder->thread,
                                    .depth = decoder->depth,
                                    .instruction = steps[i].instruction};
        decoder->consume(&entry, decoder->context);
        for (uint32_t site = steps[i].first_site; site < MIN(steps[i].end_site, end_site);)
            site += read_access(decoder, &g_array_index(decoder->sites, struct site_state, site),
                                entry);
    }
    return !decoder->words.failed;
}

static bool read_event(struct trace_decoder *decoder, struct cursor *in, unsigned operation)
{
    struct trace_entry entry = {.thread = decoder->thread};
    switch (operation) {
    case TRACE_SHAPE:
        return read_shape(decoder, in);
    case TRACE_SWITCH:
        decoder->thread = (uint32_t)cursor_varint(in);
        return true;
    case TRACE_THREAD_CREATE:
    case TRACE_THREAD_EXIT:
        entry.kind = operation == TRACE_THREAD_EXIT ? ENTRY_THREAD_EXIT : ENTRY_THREAD_CREATE;
        entry.thread = (uint32_t)cursor_varint(in);
        break;
    case TRACE_SIGNAL:
    case TRACE_KERNEL_WRITE:
        entry.kind = operation == TRACE_SIGNAL ? ENTRY_SIGNAL : ENTRY_KERNEL_WRITE;
        entry.address = cursor_varint(in);
        entry.size = cursor_varint(in);
        break;
    case TRACE_FULL:
        entry.kind = ENTRY_FULL;
        break;
    default:
        return false;
    }
    if (!in->failed)
        decoder->consume(&entry, decoder->context);
    return true;
}

void trace_decoder_lose(struct trace_decoder *decoder)
{
    if (decoder->state != IN_GAP)
        decoder->consume(&(struct trace_entry){.kind = ENTRY_GAP}, decoder->context);
    decoder->state = IN_GAP;
}

void trace_decoder_read(struct trace_decoder *decoder, struct cursor piece)
{
    const uint64_t number = cursor_varint(&piece), machine = cursor_fixed(&piece, 1);
    const bool restarts = cursor_fixed(&piece, 1);
    struct cursor operations = cursor_string(&piece);
    const bool is_valid = !piece.failed && machine < TRACE_MACHINES;
    decoder->words = piece;
    decoder->machine = is_valid ? (enum trace_machine)machine : decoder->machine;
    if (!is_valid || number != decoder->next_piece || (!restarts && decoder->state != IN_STEP))
        trace_decoder_lose(decoder);
    decoder->next_piece = number + 1;
    if (is_valid && restarts)
        restart(decoder);
    while (decoder->state == IN_STEP && cursor_left(&operations)) {
        const unsigned operation = *operations.at++;
        const bool is_read = operation < TRACE_SHAPE ? read_run(decoder, &operations, operation)
                                                     : read_event(decoder, &operations, operation);
        if (!is_read || operations.failed)
            trace_decoder_lose(decoder);
    }
}

enum trace_machine trace_decoder_machine(const struct trace_decoder *decoder)
{
    return decoder->machine;
}
