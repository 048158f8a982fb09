/* Fills its stack, takes a signal there, and reads back what the frame has left. */
#include <signal.h>
#include <unistd.h>

enum { SIZE = 16000 };

static void on_signal(int number)
{
    (void)number;
}

static __attribute__((noinline)) void sweep(int writes)
{
    volatile char bytes[SIZE];
    for (int i = 0; i < SIZE; i++)
        writes ? (void)(bytes[i] = 0x55) : (void)bytes[i];
}

int main(int count, char **arguments)
{
    const pid_t self = getpid();
    signal(SIGUSR1, on_signal);
    kill(self, 0); /* binds it */
    sweep(count);
    kill(self, SIGUSR1);
    sweep(!arguments);
    return 0;
}
