# Does the same work three times on one line and once on another, in the way that argv[1] names.
import asyncio
import multiprocessing
import sys
import threading
import time

ROUND = 0.002  # seconds of CPU time, so that the machine's speed does not matter


def spin():
    end = time.thread_time() + ROUND
    while time.thread_time() < end:
        for i in range(2000):
            i * i


class Table:
    def order(self, rounds):
        for _ in range(rounds):
            spin(), spin(), spin()  # three
            spin()  # one


def produce(rounds):
    for _ in range(rounds):
        yield Table().order(1)


def relay(rounds):
    yield from produce(rounds)


async def task(rounds):
    for _ in range(rounds):
        Table().order(1)
        await asyncio.sleep(0)


async def tasks(rounds):
    await asyncio.gather(task(rounds // 2), task(rounds // 2))


def key(_):
    return Table().order(1) or 0


def in_pair(kind, rounds):
    pair = [kind(target=Table().order, args=(rounds // 2,)) for _ in range(2)]
    for each in pair:
        each.start()
    for each in pair:
        each.join()


def main(way, rounds):
    if way == "plain":
        Table().order(rounds)
    elif way == "generator":
        list(relay(rounds))
    elif way == "coroutine":
        asyncio.run(tasks(rounds))
    elif way == "callback":
        sorted(range(rounds), key=key)
    elif way == "threads":
        in_pair(threading.Thread, rounds)
    else:
        in_pair(multiprocessing.get_context(way).Process, rounds)


if __name__ == "__main__":
    for way in sys.argv[2:]:
        main(way, int(sys.argv[1]))
