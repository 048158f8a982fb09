/* Pauses its own profile, by call or by signal, or is recorded for part of its time. */
#include "burn.h"

#include <signal.h>
#include <stacktally.h>
#include <unistd.h>

DEFINE_BURNER(first)
DEFINE_BURNER(second)
DEFINE_BURNER(third)

static void calls(void)
{
    stacktally_phase("setup");
    first();
    stacktally_pause();
    second();
    stacktally_resume();
    stacktally_phase("solve");
    third();
}

static void raises(void)
{
    first();
    raise(SIGUSR1);
    second();
    raise(SIGUSR1);
    third();
}

static volatile sig_atomic_t was_signalled;

static void note_signal(int number)
{
    was_signalled = 1;
}

/* The test sends the signal once it has read the line. */
static void awaits_signal(void)
{
    signal(SIGUSR1, note_signal);
    first();
    puts("ready");
    fflush(stdout);
    while (!was_signalled)
        usleep(1000);
    second();
}

static void sleeps(void)
{
    sleep(1);
    second();
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {
        {"calls", calls}, {"raise", raises}, {"await", awaits_signal}, {"sleep", sleeps}};
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
