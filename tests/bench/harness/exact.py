"""What --trace and --comm cost, against Valgrind's memcheck.

exact: gzip compresses 3 MB of words, and sqlite3 fills, indexes and joins a table of 20,000 rows.
Times are CPU times of the whole command, without archiving. The trace's size is that of all the
streams, with the exact metrics.
"""

import resource
from collections.abc import Iterator
from pathlib import Path

from .figures import Figure, Series, digits, interleave, print_table
from .place import COLLECT, Command, Failure, Missing, installed, run, scratch
from .tools import analyzer_json
from .workloads import SQL, Program, words, written

MODES = ("--trace", "--comm")


def cpu_seconds(command: Command) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    run(command)
    return so_far() - before


def experiment_of(mode: str) -> Path:
    return scratch() / f"{mode.lstrip('-')}.er"


def prefix_of(contestant: str) -> Command:
    if contestant == "memcheck":
        return [installed("valgrind"), "-q", "--tool=memcheck"]
    room = ["--trace-limit=8G"] if contestant == "--trace" else []
    return [COLLECT, "-q", "-a", "off", contestant, *room, "-O", experiment_of(contestant)]


def measure(program: Program, rows: list[tuple[str, ...]]) -> Iterator[Figure]:
    runs = interleave(
        ("memcheck", *MODES), lambda each: cpu_seconds([*prefix_of(each), *program.command]), 3
    )
    memcheck, trace, comm = (Series(runs[each]) for each in ("memcheck", *MODES))
    overview = analyzer_json(experiment_of("--trace"), "overview")
    if not overview["complete"]:
        raise Failure(f"the trace of {program.name} is incomplete: {overview['warnings']}")
    instructions = overview["totals"]["instructions"]
    size = sum(path.stat().st_size for path in experiment_of("--trace").glob("streams/*"))
    shadow = analyzer_json(experiment_of("--comm"), "comm_summary")
    times = (series.show(" s") for series in (memcheck, trace, comm))
    rows.append((program.name, digits(instructions / 1e6), *times))
    yield Figure(f"{program.name}: --trace over memcheck", trace / memcheck)
    yield Figure(f"{program.name}: bytes an instruction", Series([size / instructions]), " B")
    yield Figure(f"{program.name}: --comm over memcheck", comm / memcheck)
    yield Figure(
        f"{program.name}: shadow memory over bytes touched",
        Series([shadow["shadow_bytes"] / shadow["touched_bytes"]]),
    )


def exact() -> Iterator[Figure]:
    """--trace and --comm against memcheck"""
    if not (COLLECT.parent.parent / "lib/stacktally/tracer").exists():
        raise Missing("this build has no Valgrind tool")
    rows: list[tuple[str, ...]] = []
    yield from measure(Program("gzip", ["-c", written("few-words", words(500_000))]), rows)
    yield from measure(Program("sqlite3", [":memory:", SQL.replace("350000", "20000")]), rows)
    print_table(("program", "million instructions", "memcheck", *MODES), rows)
