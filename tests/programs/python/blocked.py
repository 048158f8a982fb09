"""Waits in the way that its argument names."""

import concurrent.futures
import mmap
import multiprocessing
import os
import queue
import sys
import threading
import time

PAGE, PAGES = 4096, 2048
ENOUGH = 0.3  # seconds in each wait
ENOUGH_FOR_DISK = 0.8  # whose waits are sampled


def blocked_so_far():
    """This thread's elapsed time, less its CPU time and its wait for a CPU."""
    with open("/proc/thread-self/schedstat") as sums:
        queued = int(sums.read().split()[1]) / 1e9
    return time.monotonic() - time.thread_time() - queued


def later(action, *arguments):
    threading.Timer(ENOUGH, action, arguments).start()


def until_enough():
    start, blocked = time.monotonic(), blocked_so_far()
    while blocked_so_far() - blocked < ENOUGH_FOR_DISK and time.monotonic() - start < 3:
        yield


def on_lock(lock):
    with lock:  # on_lock
        pass


def on_pipe(end):
    os.read(end, 1)  # on_pipe


def on_sleep():
    time.sleep(ENOUGH)  # on_sleep


def on_sync(file):
    for _ in until_enough():
        for _ in range(10):
            os.fsync(os.pwrite(file, b"data", 0) and file)  # on_sync


def on_fault(file):
    for _ in until_enough():
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        with mmap.mmap(file, 0, prot=mmap.PROT_READ) as pages:
            pages.madvise(mmap.MADV_RANDOM)
            pages[:: 4 * PAGE]  # on_fault


def measure(wait, *arguments):
    before = blocked_so_far()
    wait(*arguments)
    print(wait.__name__, blocked_so_far() - before)


def planted():
    """Prints for how long it was blocked in each of five functions."""
    file = os.open("data", os.O_RDWR | os.O_CREAT)
    os.write(file, b"x" * PAGE * PAGES)
    os.fdatasync(file)
    lock = threading.Lock()
    lock.acquire()
    later(lock.release)
    measure(on_lock, lock)
    ends = os.pipe()
    later(os.write, ends[1], b"x")
    measure(on_pipe, ends[0])
    measure(on_sleep)
    measure(on_sync, file)
    measure(on_fault, file)


def in_lock(lock):
    with lock:
        pass


def in_acquire(lock):
    lock.acquire()


def in_semaphore():
    threading.Semaphore(0).acquire()


def in_event():
    threading.Event().wait()


def in_queue():
    queue.Queue().get()


def in_simple_queue():
    queue.SimpleQueue().get()


def in_future():
    concurrent.futures.Future().result()


def in_join():
    threading.main_thread().join()


def in_sleep():
    time.sleep(3600)


def purposes():
    """Threads that wait in the background, and workers without work, beside a sleep."""
    lock, reentrant = threading.Lock(), threading.RLock()
    with multiprocessing.get_context("fork").Pool(3), lock, reentrant:
        waits = [in_semaphore, in_event, in_queue, in_simple_queue, in_future, in_join, in_sleep]
        for wait, *arguments in [(in_lock, lock), (in_acquire, reentrant), *zip(waits)]:
            threading.Thread(target=wait, args=arguments, daemon=True).start()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            pool.submit(int).result()
            on_sleep()


def before_exec():
    time.sleep(ENOUGH)


def after_exec():
    time.sleep(ENOUGH)


def failed_exec():
    before_exec()
    try:
        os.execv("/", ["none"])
    except OSError:
        after_exec()


def nested(depth, inner):
    return nested(depth - 1, inner) if depth else sorted([0], key=lambda _: inner())


def deep():
    nested(200, on_sleep)


def first_generation():
    time.sleep(ENOUGH)


def second_generation():
    time.sleep(ENOUGH)


def generations():
    for work in first_generation, second_generation:
        threads = [threading.Thread(target=work) for _ in range(40)]
        for step in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                step(thread)


def forever():
    print(flush=True)
    in_sleep()


globals()[sys.argv[1]]()
