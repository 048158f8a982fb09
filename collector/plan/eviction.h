/* Makes the next load of a byte come from memory, however large the caches are. */
#pragma once

static inline void evict_from_caches(const volatile void *byte)
{
#if defined(__x86_64__)
    __asm__ volatile("clflush (%0); mfence" : : "r"(byte) : "memory");
#else
    __asm__ volatile("dc civac, %0; dsb ish" : : "r"(byte) : "memory");
#endif
}
