# stepped.py steps|truth LIBRARY ROUNDS: makes every kind of call, either one machine instruction at a time
# or under sys.settrace. The latter prints each stack that Python itself says there is, in order.
import ctypes
import dis
import functools
import gc
import sys

library = ctypes.PyDLL(sys.argv[2])
library.call_back.argtypes = [ctypes.py_object]
library.call_back.restype = ctypes.py_object


def leaf(x):
    return x + 1


def wide(x):
    a = b = c = d = e = f = g = h = x
    return leaf(a + b + c + d + e + f + g + h)


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    return wide(depth)


def count(limit):
    for i in range(limit):
        yield leaf(i)


def delegate(limit):
    yield from count(limit)


def forgive():
    try:
        yield
    except KeyError:
        yield leaf(0)


def pass_on():
    yield from forgive()


def fail():
    raise KeyError


def called_back():
    return leaf(0)


class Box:
    def __init__(self, x):
        self.x = leaf(x)

    def __add__(self, other):
        return wide(other)

    def __getitem__(self, index):
        return leaf(index)

    @property
    def size(self):
        return leaf(1)


class Dying:
    def __del__(self):
        leaf(0)


def keep_until_return():
    dying = Dying()
    return dying is None


async def inner():
    return leaf(0)


async def outer():
    return await inner()


def every_call():
    recurse(2)
    for x in count(2):
        leaf(x)
    sum(delegate(2))
    box = Box(1)
    box + box.size
    box[0]
    functools.reduce(Box.__add__, [1], box)
    keep_until_return()
    library.call_back(called_back)
    thrown = pass_on()
    next(thrown)
    thrown.throw(KeyError)
    next(thrown, None)
    try:
        fail()
    except KeyError:
        leaf(0)
    try:
        outer().send(None)
    except StopIteration:
        leaf(0)


def exercise(rounds):
    for _ in range(rounds):
        every_call()


# While it is traced, 3.9's f_lineno is the last line that was reported.
def line_of(frame):
    starts = dis.findlinestarts(frame.f_code)
    lines = [line for start, line in starts if start <= frame.f_lasti and line]
    return lines[-1] if lines else frame.f_code.co_firstlineno


def stack_of(frame):
    if not frame:  # 3.9 does not link a generator that an exception is thrown through
        return ["<Truncated-stack>"]
    name = frame.f_code.co_name
    return [] if name == "<module>" else stack_of(frame.f_back) + [f"{name}:{line_of(frame)}"]


last_stacks = {}


def trace(frame, event, _):
    if event == "call":
        print(*stack_of(frame.f_back), sep=";")
    elif event == "line":  # no event says that throw() has come back
        print(*last_stacks[id(frame)], sep=";")
    last_stacks[id(frame)] = stack_of(frame)
    print(*stack_of(frame), sep=";")
    if event == "return":
        print(*stack_of(frame.f_back), sep=";")
    return trace


ROUNDS = int(sys.argv[3])
gc.disable()
exercise(100)  # so that the interpreter has specialised its calls
if sys.argv[1] == "truth":
    sys.settrace(trace)
    exercise(ROUNDS)
    sys.settrace(None)
else:
    library.begin_steps()
    exercise(ROUNDS)
    print(library.end_steps())
