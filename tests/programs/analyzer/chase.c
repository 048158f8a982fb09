/* Pointer chases through more memory than the caches hold, so that time passes at one load.
 * The loops are in assembly, so that what follows each load is known. */
#include <stdlib.h>
#include <time.h>

enum { NODES = 1 << 20, STEPS = 200000 };

struct node {
    struct node *next;
    char rest_of_line[120];
};

/* Each has a label NAME_load at its load, and NAME_next just after. */
typedef struct node *chase(struct node *from, long steps);
chase straight, joined, computed;

#define FUNCTION(name, body)                                                                 \
    ".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n" body \
    ".cfi_endproc\n.size " #name ", . - " #name "\n"
#if defined(__x86_64__)
#define LOOP(name)                                                       \
#name "_load: mov (%rdi), %rdi\n" #name "_next: dec %rsi\njg " #name \
          "_load\nmov %rdi, %rax\nret\n"
#define MAY_JOIN "test %rsi, %rsi\njs joined_next\n"
#define JUMP_INDIRECTLY "lea computed_load(%rip), %rax\njmp *%rax\n"
#else
#define LOOP(name) \
#name "_load: ldr x0, [x0]\n" #name "_next: subs x1, x1, #1\nb.gt " #name "_load\nret\n"
#define MAY_JOIN "tbnz x1, #63, joined_next\n"
#define JUMP_INDIRECTLY "adr x2, computed_load\nbr x2\n"
#endif
__asm__(FUNCTION(straight, "nop\n" LOOP(straight)) FUNCTION(joined, MAY_JOIN LOOP(joined))
            FUNCTION(computed, JUMP_INDIRECTLY LOOP(computed)));

static struct node nodes[NODES];

int main(void)
{
    for (unsigned i = 0; i < NODES; i++) /* a full cycle that no prefetcher follows */
        nodes[i].next = &nodes[(i * 1664525 + 1013904223) % NODES];
    struct node *at = nodes;
    for (const clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
        at = computed(joined(straight(at, STEPS), STEPS), STEPS);
    return !at;
}
