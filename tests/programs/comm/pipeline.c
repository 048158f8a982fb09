/* Three stages in two threads, whose every byte is accounted for in communication.bats.
 *
 *   produce    main thread     writes all 1000 bytes of `raw`
 *   patch      main thread     overwrites 3 of them
 *   transform  second thread   reads `raw` as 125 words and writes `cooked`, 500 bytes on the heap;
 *                              then writes one word of `mapped`, memory that is no object
 *   patch      main thread     overwrites 3 bytes of `cooked`
 *   consume    main thread     reads `cooked` twice, and 16 bytes of `mapped` around that word
 *
 * The words are unaligned, and one in each place straddles a multiple of 4096 (in `mapped`, of 2
 * MiB as well). */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define STAGE __attribute__((noinline, noipa))

typedef volatile uint64_t word __attribute__((aligned(1), may_alias));
typedef volatile uint32_t half __attribute__((aligned(1), may_alias));
typedef uint8_t vector __attribute__((vector_size(16), aligned(1), may_alias));

enum { PAGE = 4096, HUGE_PAGE = 1 << 21, WORDS = 125 };

uint8_t raw[2 * PAGE] __attribute__((aligned(PAGE)));

struct places {
    uint8_t *input, *output, *extra;
};

STAGE void produce(volatile uint8_t *input)
{
    for (int i = 0; i < 8 * WORDS; i++)
        input[i] = (uint8_t)i;
}

STAGE void patch(volatile uint8_t *bytes)
{
    bytes[0] = 0;
    bytes[1] = 0;
    bytes[2] = 0;
}

STAGE void transform(const uint8_t *input, uint8_t *output, uint8_t *extra)
{
    for (int i = 0; i < WORDS; i++)
        *(half *)(output + 4 * i) = (uint32_t)(*(const word *)(input + 8 * i) >> 8);
    *(word *)extra = 1;
}

STAGE unsigned consume(const uint8_t *output, const uint8_t *extra)
{
    unsigned sum = 0;
    for (int i = 0; i < 2 * WORDS; i++)
        sum += *(const half *)(output + 4 * (i % WORDS));
    vector around = *(const volatile vector *)(extra - 4);
    return sum + around[4];
}

static void *second_thread(void *argument)
{
    const struct places *places = argument;
    transform(places->input, places->output, places->extra);
    return argument;
}

int main(void)
{
    uint8_t *cooked = aligned_alloc(PAGE, 2 * PAGE); /* ALLOCATION */
    uint8_t *mapped =
        mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *boundary = (uint8_t *)(((uintptr_t)mapped + PAGE + HUGE_PAGE - 1) & -HUGE_PAGE);
    struct places places = {raw + PAGE - 501, cooked + PAGE - 251, boundary - 3};
    pthread_t thread;

    produce(places.input);
    patch(raw + PAGE - 1);
    pthread_create(&thread, NULL, second_thread, &places);
    pthread_join(thread, NULL);
    patch(cooked + PAGE - 2);
    return consume(places.output, places.extra) == 0;
}
