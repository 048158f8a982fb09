// Each form of new and delete, and what happens when memory runs out. As a library, it has
// operators of its own with -DOWN_OPERATORS.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

#define SITE extern "C" __attribute__((noinline))

static void *volatile kept;
static volatile std::size_t too_much = SIZE_MAX / 4;
static int handler_calls, own_calls;

#ifdef OWN_OPERATORS
void *operator new(std::size_t size)
{
    own_calls++;
    return std::malloc(size);
}
#endif

// 12 blocks of 64 bytes.
SITE void forms()
{
    const std::align_val_t wide{64};
    operator delete(kept = operator new(64));
    operator delete[](kept = operator new[](64));
    operator delete(kept = operator new(64), 64);
    operator delete[](kept = operator new[](64), 64);
    operator delete(kept = operator new(64, std::nothrow), std::nothrow);
    operator delete[](kept = operator new[](64, std::nothrow), std::nothrow);
    operator delete(kept = operator new(64, wide), wide);
    operator delete[](kept = operator new[](64, wide), wide);
    operator delete(kept = operator new(64, wide), 64, wide);
    operator delete[](kept = operator new[](64, wide), 64, wide);
    operator delete(kept = operator new(64, wide, std::nothrow), wide, std::nothrow);
    operator delete[](kept = operator new[](64, wide, std::nothrow), wide, std::nothrow);
    kept = nullptr;
}

// 128 MB in blocks that are small enough to be sampled.
SITE void many()
{
    for (int i = 0; i < 64000; i++) {
        operator delete[](kept = operator new[](1000));
        operator delete (kept = operator new (1024, std::align_val_t{64}), std::align_val_t{64});
    }
}

SITE void container()
{
    kept = new std::vector<char>(5000);
}

static void give_up()
{
    if (++handler_calls == 2)
        std::set_new_handler(nullptr);
}

SITE bool exhaust()
{
    std::set_new_handler(give_up);
    try {
        kept = operator new(too_much);
    } catch (const std::bad_alloc &) {
        return handler_calls == 2 && !operator new[](too_much, std::nothrow);
    }
    return false;
}

SITE int run_plugin()
{
    container();
    return own_calls;
}

int main(int count, char **)
{
    const bool has_failed_rightly = exhaust();
    forms();
    container();
    if (count > 1)
        many();
    return !has_failed_rightly;
}
