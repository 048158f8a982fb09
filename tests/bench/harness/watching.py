"""What watching for blocked threads costs.

watching: watched.c times its own work under `collect` and under `collect -w off`. It also reads
collect's CPU clock before and after, and the difference between the two runs is the watcher's.
The work starts as soon as the idle threads exist, so the first look at each of them counts.
"""

import os
from collections.abc import Iterator

from .figures import Figure, Series, interleave, print_table
from .place import COLLECT, SOURCES, Command, emptied, installed, run


def watching() -> Iterator[Figure]:
    """the metric wall, against -w off"""
    folder = emptied("watching")
    program = folder / "watched"
    run([installed("gcc"), "-O2", "-pthread", SOURCES / "watched.c", "-o", program])
    processors = str(len(os.sched_getaffinity(0)))
    cases: dict[str, Command] = {
        "one busy thread": ["1", "0"],
        "one busy thread, 5,000 idle": ["1", "5000"],
        "every processor busy": [processors, "0"],
        "every processor busy, 5,000 idle": [processors, "5000"],
        "two threads that wake each other": ["2", "0", "trade"],
    }
    rows = []
    for case, arguments in cases.items():

        def times(setting: str) -> list[float]:
            collect: Command = [COLLECT, "-q", "-a", "off", "-w", setting, "-O", folder / "a.er"]
            return [float(word) for word in run([*collect, program, *arguments]).output.split()]

        runs = interleave(["off", "on"], times, 7)
        off, on = (Series(elapsed for elapsed, _ in runs[setting]) for setting in runs)
        off_cpu, on_cpu = (Series(cpu for _, cpu in runs[setting]) for setting in runs)
        slowdown, share = (on / off - 1) * 100, (on_cpu - off_cpu) / on * 100
        rows.append((case, slowdown.show("%"), share.show("%")))
        yield Figure(f"added by watching, {case}", slowdown, "%")
        yield Figure(f"the watcher's share of a processor, {case}", share, "%")
    print_table(("program", "slower by", "the watcher's share of one processor"), rows)
