// Throws through a frame with a destructor, and calls `mark` wherever the stack is to be checked.
volatile int marks;

extern "C" __attribute__((noinline)) void mark()
{
    marks = marks + 1;
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        mark();
    }
};

extern "C" __attribute__((noinline)) void thrower()
{
    if (marks >= 0)
        throw 1;
}

extern "C" __attribute__((noinline)) void guarded()
{
    Guard guard;
    thrower();
}

namespace space
{
template <class First, class Second> __attribute__((noinline)) void catcher(First, Second)
{
    try {
        guarded();
    } catch (int) {
        mark();
    }
}
} // namespace space

int main(int count, char **words)
{
    for (int i = 0; i < 3; i++)
        space::catcher(count, words);
    mark();
}
