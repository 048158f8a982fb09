/* The C half of mixed.go. */
#include "burn.h"

void goInner(void);
void c_outer(void);

DEFINE_BURNER(c_work)

void c_outer(void)
{
    c_work();
    goInner();
    __asm__ volatile(""); /* no tail call */
}
