// Has a background thread find the longest Collatz chain below a limit, then prints it. The main
// thread waits for the answer by spinning on a flag, which burns a second processor.
// Kind: spinning

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct search {
    uint64_t limit;
    uint64_t best_start;
    unsigned best_length;
    atomic_bool done;
};

static unsigned chain_length(uint64_t n)
{
    unsigned length = 1;
    while (n != 1) {
        n = n % 2 ? 3 * n + 1 : n / 2;
        length++;
    }
    return length;
}

static void *run_search(void *arg)
{
    struct search *search = arg;
    uint64_t best_start = 1;
    unsigned best_length = 1;
    for (uint64_t start = 2; start < search->limit; start++) {
        unsigned length = chain_length(start);
        if (length > best_length) {
            best_length = length;
            best_start = start;
        }
    }
    search->best_start = best_start;
    search->best_length = best_length;
    atomic_store(&search->done, 1);
    return NULL;
}

static void wait_until_done(struct search *search)
{
    while (!atomic_load(&search->done)) // guilty
        ;
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    static struct search search = {.limit = 3000000};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_search, &search) != 0)
        return 1;

    if (mended) {
        pthread_join(thread, NULL);
    } else {
        pthread_detach(thread);
        wait_until_done(&search);
    }
    printf("%llu starts a chain of %u\n", (unsigned long long)search.best_start,
           search.best_length);
    return 0;
}
