# mixed.py WAY...: programs whose stacks mix Python with ./extension.so, the kernel or the collector.
import ctypes
import gc
import os
import sys
import threading
import time

native = ctypes.CDLL("./extension.so")  # whose calls release the GIL


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(5000):
            i * i


@ctypes.CFUNCTYPE(None)
def called_back():
    native.crunch(100)  # innermost
    spin(0.1)


def sandwich():
    native.visit(called_back)  # outermost


def in_threads(*targets):
    threads = [threading.Thread(target=target) for target in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_python():
    spin(0.3)


def in_c():
    native.crunch(300)


def released():
    in_threads(in_python, in_c)


def rivals():
    in_threads(in_python, in_python)


def heartbeat():
    def beat():
        for _ in range(50):
            time.sleep(0.001)

    in_threads(in_python, beat)


def team():
    native.in_team(60, 3)  # three
    native.in_team(20, 3)  # one


def team_with_callbacks():
    native.visit_in_team(called_back)


def through_c(depth):
    return sum(map(through_c, [depth - 1])) if depth else 0


@ctypes.CFUNCTYPE(None)
def restless():
    end = time.monotonic() + 0.004
    while time.monotonic() < end:
        through_c(5)


def team_beside_callbacks():
    for _ in range(80):
        native.call_beside_team(restless)


def outlive():
    """The function's name is alone in its part of Python's heap, which is unmapped at the end."""
    native.exit_slowly()
    before = [str(i) * 3 for i in range(100000)]
    name = sys.intern("worker_" + "x" * (len(sys.argv) + 10))
    after = [str(i) * 3 for i in range(100000)]
    space = {"native": native}
    exec(f"def inner():\n native.crunch(5000)\ndef {name}():\n inner()", space)
    del before, after
    threading.Thread(target=space[name], daemon=True).start()
    time.sleep(0.05)


def kinds():
    zero = os.open("/dev/zero", os.O_RDONLY)
    room = bytearray(1 << 20)
    spin(0.3)  # interpreter
    native.crunch(300)  # native
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        os.readv(zero, [room] * 8)  # system


def timed_collection():
    """Prints the seconds that Python's own callbacks say its collector took."""
    total = 0

    def note(phase, _):
        nonlocal total
        total += time.thread_time() * (1 if phase == "stop" else -1)

    gc.callbacks.append(note)
    kept = []
    while total < 0.3:
        kept = [[[]] for _ in range(200000)]  # makes work for the collector
    gc.callbacks.clear()
    gc.disable()
    print(total, flush=True)
    os._exit(len(kept) == 0)


def calls():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(timeout=0.2)  # waits for a lock
    time.sleep(0.1)  # sleeps
    with open("written", "wb", buffering=0) as out:
        out.write(b"x" * 123456)  # writes
    return bytearray(50000000)  # allocates


def reuse():
    """Each function has the same size, and so the address of the one that was freed before it."""
    addresses = set()
    for i in range(200):
        exec(f"def g{i:03}(): spin(0.002)", globals())
    for i in range(200):
        name = f"f{i:03}"
        text = "\n" * (i % 3) + f"def {name}():\n" + "\n" * (i % 5) + f"    g{i:03}()\n"
        space = dict(globals())
        exec(compile(text, "<made>", "exec"), space)
        space[name]()
        addresses.add(id(space[name].__code__))
        space.clear()
    print(len(addresses))


def edit():
    """The same name and first line, and two other lines in turn."""
    for i in range(100):
        space = dict(globals())
        exec(compile("def same():\n" + "\n" * (i % 2) + " spin(0.003)", "<made>", "exec"), space)
        space["same"]()
        space.clear()


def größe():
    def 順序():
        spin(0.1)

    順序()


def descend(depth):
    return descend(depth - 1) + 1 if depth else spin(0.2) or 0


def deep():
    sys.setrecursionlimit(10000)
    descend(3000)


def too_deep():
    sys.setrecursionlimit(10000)
    descend(6000)


for way in sys.argv[1:]:
    globals()[way]()
