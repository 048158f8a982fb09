/* Stands in for a CPU with branch records. Under collect, it gives its own thread one more source,
 * and fills that ring with the branches on standard input, which the runtime takes as the kernel's.
 *
 *     made_up_ring LIBRARY
 *
 * A line has a source, a target and the third word of struct perf_branch_entry, in hexadecimal. An
 * address is in LIBRARY, which never runs; but 0 and the kernel's stay, and 1 is in the runtime. An
 * empty line ends a sample, whose PC is its newest branch's target. */
#include "collector/runtime/thread.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

enum { RING_SIZE = 1 << 16, WEIGHT = 1000, FIXED_WORDS = 6 };

static const struct source_settings settings = {
    .attr = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK},
    .keeps_branches = true};

static struct ring *add_source(void)
{
    stack_t stack = {0};
    SYS(SYS_sigaltstack, NULL, &stack);
    struct thread *thread = (struct thread *)((char *)stack.ss_sp + stack.ss_size);
    struct runtime *state =
        (struct runtime *)((char *)thread->writer.stream - offsetof(struct runtime, stream));
    const size_t page = (size_t)getpagesize();
    uint8_t *pages = sys_map(page + RING_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct source *source = &thread->sources[state->source_count];
    *source =
        (struct source){.settings = &settings,
                        .ring = {(void *)pages, pages + page, RING_SIZE, settings.attr.sample_type},
                        .fd = -1};
    __atomic_add_fetch(&state->source_count, 1, __ATOMIC_SEQ_CST);
    return &source->ring;
}

static void deliver(struct ring *ring, uint64_t *words, uint64_t branches)
{
    static uint64_t count;
    const uint64_t size = (FIXED_WORDS + 3 * branches) * sizeof *words, head = ring_head(ring);
    words[0] = PERF_RECORD_SAMPLE | size << 48;
    words[1] = words[FIXED_WORDS + 1];
    words[2] = count += WEIGHT;
    words[FIXED_WORDS - 1] = branches;
    for (uint64_t i = 0; i < size; i++)
        ((uint8_t *)ring->data)[(head + i) % RING_SIZE] = ((uint8_t *)words)[i];
    __atomic_store_n(&ring->header->data_head, head + size, __ATOMIC_RELEASE);
    SYS(SYS_rt_tgsigqueueinfo, getpid(), SYS(SYS_gettid), SAMPLE_SIGNAL,
        &((siginfo_t){.si_signo = SAMPLE_SIGNAL, .si_code = POLL_IN}));
}

static uint64_t in_memory(const struct link_map *library, uint64_t address)
{
    if (address == 1)
        return (uintptr_t)dlsym(RTLD_DEFAULT, "stacktally_set_paused_v1");
    return (int64_t)address <= 0 ? address : address + library->l_addr;
}

int main(int count, char **arguments)
{
    const struct link_map *library = count == 2 ? dlopen(arguments[1], RTLD_LAZY) : NULL;
    if (!library)
        return 2;
    struct ring *ring = add_source();
    uint64_t words[FIXED_WORDS + 3 * RING_MOST_BRANCHES] = {0}, branches = 0;
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        uint64_t *entry = words + FIXED_WORDS + 3 * branches;
        if (sscanf(line, "%" SCNx64 "%" SCNx64 "%" SCNx64, entry, entry + 1, entry + 2) == 3) {
            entry[0] = in_memory(library, entry[0]);
            entry[1] = in_memory(library, entry[1]);
            if (++branches < RING_MOST_BRANCHES)
                continue;
        }
        if (branches)
            deliver(ring, words, branches);
        branches = 0;
    }
    return 0;
}
