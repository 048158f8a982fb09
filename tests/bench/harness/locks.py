"""What -s costs a program that never waits.

locks: uncontended.c locks and unlocks one mutex 20 million times, and times that itself. The clock
is not sampled, so the difference is the wrappers' alone.
"""

from collections.abc import Iterator

from .figures import Figure, Series, interleave, print_table
from .place import COLLECT, SOURCES, Command, emptied, installed, run

CASES: dict[str, Command] = {"with one thread": [], "with threads": ["threaded"]}


def locks() -> Iterator[Figure]:
    """an uncontended lock and unlock under -s on"""
    folder = emptied("locks")
    program = folder / "uncontended"
    run([installed("gcc"), "-O2", "-pthread", SOURCES / "uncontended.c", "-o", program])
    collect: Command = [COLLECT, "-q", "-a", "off", "-p", "off", "-s", "on", "-O", folder / "a.er"]

    rows = []
    for process, arguments in CASES.items():

        def nanoseconds(is_profiled: bool) -> float:
            command: Command = [program, *arguments]
            return float(run([*collect, *command] if is_profiled else command).output)

        runs = interleave([False, True], nanoseconds, 9)
        bare, ours = Series(runs[False]), Series(runs[True])
        rows.append((process, bare.show(" ns"), ours.show(" ns")))
        yield Figure(f"added to an uncontended lock, {process}", ours - bare, " ns")
    print_table(("process", "bare", "collect -s on"), rows)
