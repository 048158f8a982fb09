#include "collector/wall/python.h"

#include "collector/wall/python_facts.h"
#include "collector/wall/python_search.h"
#include "collector/wall/python_threads.h"
#include "collector/wall/snapshot.h"

/* The pages that one look may read, counting each read as one at least. Memory that is made to
 * mislead could keep it going for hours. The deepest stack takes a tenth of this. */
enum { READING_BUDGET = 1 << 19 };

struct python_process {
    struct python_search search;
    struct python_facts *facts; /* NULL until there is an interpreter */
    struct python_threads threads;
    bool is_recorded;
};

struct snapshot_reader {
    struct reader reader; /* first, so that each converts to the other */
    struct snapshot *memory;
    uint64_t budget;
};

/* There is one watcher, and it looks at one thread at a time. */
static struct {
    struct python_chain chain;
    struct description description;
    uint8_t copy[LARGEST_VIEW];
} room;

static bool read_snapshot(struct reader *reader, uint64_t address, void *out, size_t size)
{
    struct snapshot_reader *self = (struct snapshot_reader *)reader;
    self->budget = excess(self->budget, 1 + size / SNAPSHOT_PAGE);
    return self->budget && address >= SNAPSHOT_PAGE &&
           snapshot_read(self->memory, address, out, size);
}

static void *open_process(struct sleeper *sleeper)
{
    return sleeper->image->shared->run->asked->has_python_stacks ? g_new0(struct python_process, 1)
                                                                 : NULL;
}

static void close_process(void *state)
{
    struct python_process *process = state;
    python_search_clear(&process->search);
    python_threads_clear(&process->threads);
    g_free(process->facts);
    g_free(process);
}

static struct fact_keeper *keeper_for(struct python_process *process, const struct sleeper *sleeper)
{
    process->facts = process->facts ? process->facts : python_facts_new(sleeper->image);
    process->facts->tid = sleeper->tid;
    if (!process->is_recorded)
        python_facts_add_interpreter(process->facts, &process->search.python);
    process->is_recorded = true;
    return &process->facts->keeper;
}

static bool describe(void *state, struct sleeper *sleeper, const struct stack *stack,
                     struct language_words *said)
{
    _Static_assert((int)MAX_WORDS <= MAX_STACK_DEPTH, "a description's words fit");
    static const struct registers unknown;
    struct python_process *process = state;
    const struct interpreter *python = &process->search.python;
    struct snapshot_reader memory = {
        {CARE_COPY, read_snapshot, .copy = room.copy}, sleeper->memory, READING_BUDGET};
    struct reader *reader = &memory.reader;
    if (python_search_update(&process->search, sleeper->image, stack, reader)) {
        python_threads_clear(&process->threads);
        process->is_recorded = false;
    }
    struct subject subject = {{python, reader, stack, .registers = &unknown}, .care = CARE_COPY};
    struct python_thread *thread =
        process->search.identity && may_have_frames(&subject.source)
            ? python_threads_find(&process->threads, &subject.source, sleeper->tid)
            : NULL;
    if (!thread)
        return false;
    subject.handle = thread->handle;
    subject.known = &thread->known;
    subject.keeper = keeper_for(process, sleeper);
    subject.shutdown.by_state =
        reader_copy_word(reader, python->runtime + python->layout.runtime.finalizing);
    describe_subject(&subject, &room.chain, &room.description);
    said->depth = room.description.count;
    said->state = description_export(&room.description, 0, said->words);
    return said->depth || said->state;
}

const struct watched_language watched_python = {.language = LANGUAGE_PYTHON,
                                                .open = open_process,
                                                .close = close_process,
                                                .describe = describe};
