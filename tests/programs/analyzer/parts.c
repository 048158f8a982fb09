/* Work in parts that filters can tell apart: two phases, a thread, a child, and a callback from
 * libc. */
#include "../runtime/burn.h"

#include <pthread.h>
#include <stacktally.h>
#include <sys/wait.h>
#include <unistd.h>

DEFINE_BURNER(early)
DEFINE_BURNER(in_thread)
DEFINE_BURNER(in_child)

static int compare(const void *a, const void *b)
{
    return strcoll(a, b);
}

__attribute__((noinline)) void sorting(void)
{
    static char words[4096][8];
    for (const long end = thread_ms() + 2 * BURN_MS; thread_ms() < end;) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            snprintf(words[i], sizeof words[i], "%x", rand() % 0x1000000);
        qsort(words, COUNT_OF(words), sizeof *words, compare);
    }
}

static void *work(void *nothing)
{
    pthread_setname_np(pthread_self(), "worker");
    in_thread();
    return nothing;
}

int main(void)
{
    stacktally_phase("first");
    early();
    stacktally_phase("second");
    sorting();
    stacktally_phase("");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (fork() == 0)
        in_child();
    else
        wait(NULL);
    return 0;
}
