/* Runs `exercise` between two stops, for a tracer to step through. */
#include <signal.h>

void exercise(void);

int main(void)
{
    raise(SIGSTOP);
    exercise();
    raise(SIGSTOP);
    return 0;
}
