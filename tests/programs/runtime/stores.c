/* x86-64: writes to globals from instructions that are labelled, so that nm knows the truth. Each
 * store_* label is passed ROUNDS times. */
#include <pthread.h>
#include <stdint.h>

enum { ROUNDS = 500 };

volatile uint64_t counter, shared, block[3] __attribute__((aligned(32))), large[100];
_Alignas(16) volatile uint64_t pair[2];
__thread int per_thread;
extern int opterr; /* libc's; with -fPIC it stays there */

/* Stores of many lengths; one before a loop head; one that a return follows. */
void many_lengths(void);
/* The eight bytes of `filled` lie in the middle of what one rep stosb writes. */
void fill(void);
__asm__(
    ".data\n.balign 64\nbuffer: .zero 24\n.globl filled\n.type filled, @object\n.size filled, 8\n"
    "filled: .zero 8\n.zero 32\n.text\n"
    ".type many_lengths, @function\nmany_lengths: .cfi_startproc\n"
    "lea counter(%rip), %rdx\nxor %ecx, %ecx\n"
    "store_2: mov %al, (%rdx)\n"
    "store_3: mov %rax, (%rdx)\n"
    "store_4: lock incq (%rdx)\n"
    "store_7: mov %rax, counter(%rip)\n"
    "store_8: movq $1, (%rdx,%rcx,8)\n"
    "store_11: movq $1, counter(%rip)\n"
    "mov $3, %ecx\n"
    "store_before_loop: mov %rcx, (%rdx)\n"
    "1: dec %ecx\njnz 1b\n"
    "store_last: movw $1, 2(%rdx)\n"
    "ret\n.cfi_endproc\n.size many_lengths, . - many_lengths\n"
    ".type fill, @function\nfill: .cfi_startproc\n"
    "lea buffer(%rip), %rdi\nmov $64, %ecx\n"
    "repeated_store: rep stosb\n"
    "ret\n.cfi_endproc\n.size fill, . - fill\n");

__attribute__((noinline)) void *share(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        shared = shared + 1;
    return unused;
}

__attribute__((noinline)) void write_others(void)
{
    block[0] = block[1] = block[2] = 1;
    __asm__ volatile("movups %%xmm0, %0" : "=m"(pair));
    *(volatile int *)&opterr = 1;
}

int main(void)
{
    pthread_t threads[3];
    for (int i = 0; i < ROUNDS; i++) {
        many_lengths();
        fill();
        write_others();
    }
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, share, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
