/* Uses BURN_MS of CPU time in `work`, and exits with the status given, if any. */
#include "burn.h"

DEFINE_BURNER(work)

int main(int count, char **arguments)
{
    work();
    return count > 1 ? atoi(arguments[1]) : 0;
}
