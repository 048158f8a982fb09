#include "collector/modules/node/code_log.h"

#include "collector/modules/node/heap_objects.h"
#include "collector/runtime/runtime.h"
#include "common/format/v8_format.h"

#include <elf.h>
#include <sys/stat.h>

enum {
    MAX_RECORD_SIZE = MAX_BLOCK_SIZE / 4 - BLOCK_UNIT, /* the most that chain_grow takes */
    MAX_PART_SIZE = MAX_RECORD_SIZE / (V8_PARTS + 1),
    /* Only -disasm needs the instructions, so a program that never stops compiling loses those. */
    INSTRUCTIONS_BUDGET = 64 << 20,
    KNOWN_SCRIPTS = 8192,
#if defined(__x86_64__)
    MACHINE = EM_X86_64,
#else
    MACHINE = EM_AARCH64,
#endif
};

/* All is guarded by the lock. No signal handler takes that, so its holder leaves signals open. */
static struct {
    struct lock lock;
    struct chain chain;
    bool has_stopped; /* after a gap, an address could be given the name of earlier code */
    uint64_t instructions_size;
    struct room {
        uint64_t scripts[KNOWN_SCRIPTS]; /* that have been recorded; a repeat does no harm */
        char name[PATH_MAX], path[PATH_MAX];
        uint8_t part[MAX_RECORD_SIZE - PATH_MAX - 8 * MAX_VARINT_SIZE], record[MAX_RECORD_SIZE];
    } * room;
} state;

static uint8_t *put_numbers(uint8_t *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out = put_varint(out, numbers[i]);
    return out;
}

#define BEGIN_RECORD(...)                                            \
    put_numbers(state.room->record, (const uint64_t[]){__VA_ARGS__}, \
                COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static uint8_t *put_string(uint8_t *out, struct cursor text)
{
    const size_t size = cursor_left(&text);
    out = put_varint(out, size);
    if (size)
        __builtin_memcpy(out, text.at, size);
    return out + size;
}

static bool grow(size_t size)
{
    const uint64_t mask = signals_block_all();
    const bool has_grown = chain_grow(&state.chain, &runtime.stream, BLOCK_CODE, size);
    if (!has_grown)
        runtime_note(NOTE_CANNOT_WRITE, runtime.stream.error);
    signals_restore(mask);
    return has_grown;
}

static void finish_record(enum v8_record type, const uint8_t *end)
{
    const size_t size = (size_t)(end - state.room->record);
    state.has_stopped = state.has_stopped || !(chain_has_room(&state.chain, size) || grow(size));
    if (!state.has_stopped)
        chain_append(&state.chain, (enum record_type)type, state.room->record, size);
}

bool code_log_start(void)
{
    state.room = sys_map(sizeof *state.room, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!state.room)
        return false;
    finish_record(V8_RECORD_ENGINE, BEGIN_RECORD(v8.major, v8.minor, MACHINE));
    return true;
}

/* An ES module's name is a URL, which may end in a query. */
static const char *path_of(const char *name)
{
    const char *rest = chars_after(name, "file://");
    if (!rest)
        return name;
    struct chars path = chars_in(state.room->path, sizeof state.room->path);
    while (*rest && *rest != '?' && *rest != '#') {
        const bool is_escape = rest[0] == '%' && rest[1] && rest[2];
        const char digits[] = {is_escape ? (char)(rest[1] | ' ') : 0,
                               is_escape ? (char)(rest[2] | ' ') : 0, 0, 0},
                   *next = digits;
        chars_add_part(&path, is_escape ? &(char){(char)chars_number(&next, 16)} : rest, 1);
        rest += is_escape ? 3 : 1;
    }
    return path.start;
}

static void record_script(uint64_t script, uint64_t key)
{
    struct room *room = state.room;
    struct chars name = chars_in(room->name, sizeof room->name);
    v8_script_add_name(script, &name);
    const char *path = path_of(name.start);
    struct stat status = {0};
    if (*path == '/')
        SYS(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    uint8_t *end = BEGIN_RECORD(
        key, zigzag((uint64_t)(int64_t)v8_script_line_offset(script)), (uint64_t)status.st_size,
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec);
    end = put_string(end, cursor_over(name.start, name.length));
    const uint8_t *lines_end =
        v8_script_put_lines(script, room->part, room->part + sizeof room->part);
    finish_record(V8_RECORD_SCRIPT, put_string(end, (struct cursor){room->part, lines_end, false}));
}

/* 0 if the function has no script. */
static uint64_t script_key(uint64_t function, uint32_t isolate)
{
    const uint64_t script = v8_function_script(function);
    return script ? (uint64_t)isolate << 32 | v8_script_id(script) : 0;
}

static struct cursor list_inlinings(uint64_t origin, uint64_t host, uint32_t isolate)
{
    uint8_t *const start = state.room->part, *end = start;
    for (uint32_t i = 0; i < v8_inlining_count(origin) && end - start <= MAX_PART_SIZE; i++) {
        const struct inlining call = v8_inlining_at(origin, i, host);
        end = put_numbers(end,
                          (const uint64_t[]){call.position, script_key(call.function, isolate),
                                             v8_function_number(call.function)},
                          3);
    }
    return (struct cursor){start, end, false};
}

/* The tier is marked after the first colon. Other machine code may not be in the heap at all. */
static char tier_of(const struct code_event *event)
{
    const char *at = event->name.text, *const end = at + event->name.length;
    while (at < end && *at++ != ':')
        continue;
    at += at < end && *at == 'o'; /* it replaces a frame that is running */
    return at < end && event->function && (*at == '^' || *at == '+' || *at == '*') ? *at : '\0';
}

static void record_code(const struct code_event *event, uint32_t isolate)
{
    const bool is_bytecode = event->code_type == CODE_BYTECODE;
    const uint64_t function = v8.has_layout && isolate && event->function ? *event->function : 0;
    const uint64_t script = script_key(function, isolate);
    uint64_t *known = &state.room->scripts[mix64(script) % KNOWN_SCRIPTS];
    if (script && *known != script)
        record_script(v8_function_script(function), *known = script);

    const char tier = tier_of(event);
    const struct code_tables tables = !script       ? (struct code_tables){0}
                                      : is_bytecode ? v8_tables_of_bytecode(event->start)
                                      : tier        ? v8_tables_of_machine_code(event->start)
                                                    : (struct code_tables){0};
    const bool keeps_instructions =
        !is_bytecode && tier != '^' && isolate && state.instructions_size < INSTRUCTIONS_BUDGET;
    state.instructions_size += keeps_instructions ? event->size : 0;
    const struct cursor parts[V8_PARTS] = {
        [V8_PART_NAME] = cursor_over(event->name.text, event->name.length),
        [V8_PART_INSTRUCTIONS] =
            cursor_over((const void *)event->start, keeps_instructions ? event->size : 0),
        [V8_PART_POSITIONS] = tables.positions,
        [V8_PART_BYTECODE] = tables.bytecode,
        [V8_PART_STEPS] = tables.steps,
        [V8_PART_INLININGS] = list_inlinings(tables.origin, function, isolate)};
    uint8_t *end =
        BEGIN_RECORD(runtime_now(), is_bytecode ? V8_BYTECODE : V8_MACHINE_CODE, event->start,
                     event->size, script, script ? v8_function_number(function) : 0);
    for (size_t i = 0; i < V8_PARTS; i++)
        end = put_string(end,
                         cursor_left(&parts[i]) <= MAX_PART_SIZE ? parts[i] : (struct cursor){0});
    finish_record(V8_RECORD_CODE, end);
}

void code_log_write(const struct code_event *event, uint32_t isolate)
{
    if (!runtime_is_recording() || !state.room)
        return;
    lock_take(&state.lock);
    if (event->type == EVENT_ADDED)
        record_code(event, isolate);
    else
        finish_record(
            V8_RECORD_MOVE,
            BEGIN_RECORD(runtime_now(),
                         event->code_type == CODE_BYTECODE ? V8_BYTECODE : V8_MACHINE_CODE,
                         event->start, event->new_start, event->size));
    lock_release(&state.lock);
}

void code_log_after_fork(void)
{
    chain_release(&state.chain, &runtime.stream);
    state.room = NULL;
}
