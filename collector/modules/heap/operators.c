#include "collector/modules/heap/operators.h"

#include "collector/modules/heap/allocator.h"
#include "collector/modules/heap/sampling.h"
#include "collector/runtime/loaded_symbols.h"

#include <sys/auxv.h>

// clang-format off
#define NEW_FORMS(X, stem) \
    X(stem) X(stem##RKSt9nothrow_t) X(stem##St11align_val_t) X(stem##St11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(X, stem) NEW_FORMS(X, stem) X(stem##m) X(stem##mSt11align_val_t)
#define NEWS(X) NEW_FORMS(X, _Znwm) NEW_FORMS(X, _Znam)
#define DELETES(X) DELETE_FORMS(X, _ZdlPv) DELETE_FORMS(X, _ZdaPv) X(free_sized) X(free_aligned_sized)

#define OPERATOR_INDEX(name) INDEX##name,
enum operator_index { NEWS(OPERATOR_INDEX) DELETES(OPERATOR_INDEX) OPERATORS };
// clang-format on

/* No form has more than three parameters, and all are passed in general registers. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

static struct {
    void *_Atomic function;
    bool is_allocators;
} next[OPERATORS];

#define OPERATOR_NAME(name) #name,
static const char *const names[OPERATORS] = {NEWS(OPERATOR_NAME) DELETES(OPERATOR_NAME)};

/* For a caller that was bound to a wrapper before that was withdrawn. */
static inline void *forwarded(enum operator_index index)
{
    if (__builtin_expect(!next[index].function, false))
        next[index].function = symbol_after_ours(names[index]);
    return next[index].function;
}

static inline void *allocate(enum operator_index index, size_t size, uintptr_t second,
                             uintptr_t third)
{
    if (!next[index].is_allocators)
        return ((new_function *)forwarded(index))(size, second, third);
    new_function *function = next[index].function;
    const uint64_t before = heap_before_call();
    return heap_after_call(before, function, function(size, second, third), size);
}

static inline void release(enum operator_index index, void *block, uintptr_t second,
                           uintptr_t third)
{
    if (next[index].is_allocators && __builtin_expect(is_marked(block), false))
        heap_release(block);
    ((delete_function *)forwarded(index))(block, second, third);
}

/* By other names in C, since libc may declare some of these. */
#define DEFINE_NEW(name)                                             \
    EXPORTED new_function wrap##name __asm__(#name);                 \
    void *wrap##name(size_t size, uintptr_t second, uintptr_t third) \
    {                                                                \
        return allocate(INDEX##name, size, second, third);           \
    }
#define DEFINE_DELETE(name)                                         \
    EXPORTED delete_function wrap##name __asm__(#name);             \
    void wrap##name(void *block, uintptr_t second, uintptr_t third) \
    {                                                               \
        release(INDEX##name, block, second, third);                 \
    }
NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)

/* The loader passes over a symbol without a value. */
static void withdraw(ElfW(Sym) *const symbols[], size_t count)
{
    const ElfW(Sym) *first = symbols[0], *last = first;
    for (size_t i = 1; i < count; i++) {
        first = symbols[i] < first ? symbols[i] : first;
        last = symbols[i] > last ? symbols[i] : last;
    }
    const uintptr_t start = (uintptr_t)first - (uintptr_t)first % getauxval(AT_PAGESZ);
    const size_t size = (uintptr_t)(last + 1) - start;
    if (SYS(SYS_mprotect, start, size, PROT_READ | PROT_WRITE))
        return;
    for (size_t i = 0; i < count; i++)
        symbols[i]->st_value = 0;
    SYS(SYS_mprotect, start, size, PROT_READ);
}

void operators_find(void)
{
    ElfW(Sym) * unneeded[OPERATORS];
    size_t count = 0;
    for (enum operator_index i = 0; i < OPERATORS; i++) {
        void *function = allocator.is_behind_another ? NULL : symbol_after_ours(names[i]);
        next[i].function = function;
        next[i].is_allocators = allocator_holds(function);
        ElfW(Sym) *own = loaded_symbol(SCOPE_OURS, names[i], NULL).entry;
        if (!next[i].is_allocators && own)
            unneeded[count++] = own;
    }
    if (count)
        withdraw(unneeded, count);
}
