"""What each sample costs the program.

pause: pause.c spins on the clock for a second below a chain of frames, and gives the median of the
gaps that it sees. At 4 kHz, samples outnumber other interrupts. The stack never changes, so this is
the steady state. A profiler that drops samples would be judged by the other interrupts, so for it
only the gaps that left a signal frame count. Rare samples find cold caches, so it is compared with
collect and the empty handler at the rate that it achieved.

handler: handler_time.c puts a stopwatch around collect's handler in the real programs, at the
default rate. The mean is divided by the empty handler's pause at 4 kHz in the same round.

slowdown: a real program's CPU time, user and system, from its first constructor to its call of
exit, at 1 kHz, over that without a profiler. On a shared host two runs in a row can differ by 30%,
so all the tools run at once on one processor, and meet the same conditions. That charges each
for stopping and starting its clock at every turn, and leaves out what a recorder does in a process
of its own. Where the kernel accounts for interrupts apart (CONFIG_IRQ_TIME_ACCOUNTING), it leaves
those out too. gperftools' real-time timer adds a sample at each turn, which overstates its cost.

elapsed: the same span in elapsed time, with the tools in turn. It leaves nothing out, and is noisy.

size: the files that hold the samples, headers and unused space included, over the samples. Copies
of binaries and sources do not count. gperftools keeps counts of stacks and no times.

Samples and whole stacks are counted in the last round.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .figures import Figure, Series, interleave, note, print_table, side_by_side
from .place import Command, Failure, compiled, emptied, library
from .tools import BARE, CAUGHT_HEADS, EMPTY_HANDLER, OURS, PERF_DWARF, Census, Tool
from .tools import caught, drops_samples, working
from .workloads import Lifetime, Program, real_programs

PAUSE_PERIOD_US = 250
PAUSE_SECONDS = 1
PAUSE_DEPTHS = (32, 128)


@dataclass(frozen=True)
class Pauses:
    microseconds: Series
    census: Census | None


def pause_under(tool: Tool, period_us: int, *arguments: str) -> tuple[float, Path]:
    folder = tool.folder()
    output = tool.record(folder, [compiled("pause"), *arguments], period_us).output
    return float(re.findall(r"median ([\d.]+) us", output)[0]), folder


def pauses(periods: dict[Tool, int], *arguments: str) -> dict[Tool, Pauses]:
    runs = interleave(list(periods), lambda tool: pause_under(tool, periods[tool], *arguments), 7)
    return {
        tool: Pauses(Series(median for median, _ in results), tool.census(results[-1][1]))
        for tool, results in runs.items()
    }


def print_pauses(depth: int, results: dict[Tool, Pauses], periods: dict[Tool, int]) -> None:
    floor = results[EMPTY_HANDLER].microseconds
    rows = [
        (depth, tool.name, result.microseconds.show(" µs"), (result.microseconds / floor).show("×"))
        + tuple(caught(result.census, PAUSE_SECONDS, periods[tool]))
        for tool, result in results.items()
    ]
    print_table(("depth", "tool", "pause", "over the empty handler", *CAUGHT_HEADS), rows)


def against_peers(depth: int, results: dict[Tool, Pauses]) -> Iterator[Figure]:
    for tool, result in results.items():
        if tool.is_peer and tool.in_process:
            ratio = results[OURS].microseconds / result.microseconds
            yield Figure(f"pause at depth {depth}, over that of {tool.name}", ratio)


def slow_samplers(peers: Sequence[Tool]) -> dict[Tool, int]:
    """The peers that drop samples, with the number that each took."""
    counts = {peer: peer.census(pause_under(peer, PAUSE_PERIOD_US)[1]) for peer in peers}
    return {
        peer: census.samples
        for peer, census in counts.items()
        if census and drops_samples(census, PAUSE_SECONDS, PAUSE_PERIOD_US)
    }


def pause() -> Iterator[Figure]:
    """the pause per sample, beside an empty signal handler's"""
    slow = slow_samplers([peer for peer in working() if peer.in_process])
    steady = [EMPTY_HANDLER, OURS, *(peer for peer in working() if peer not in slow)]
    for depth in PAUSE_DEPTHS:
        periods = dict.fromkeys(steady, PAUSE_PERIOD_US)
        results = pauses(periods, str(depth))
        print_pauses(depth, results, periods)
        yield from against_peers(depth, results)
        for peer, samples in slow.items():
            note(f"{peer.name} took {samples} samples a second. At that rate:")
            if samples:
                period_us = PAUSE_SECONDS * 1_000_000 // samples
                periods = {EMPTY_HANDLER: period_us, OURS: period_us, peer: PAUSE_PERIOD_US}
                results = pauses(periods, str(depth), "signals")
                print_pauses(depth, results, periods)
                yield from against_peers(depth, results)


def microseconds_in_handler(program: Program) -> float:
    log = emptied("handler") / "log"
    stopwatch: Command = [f"LD_PRELOAD={library('handler_time')}", f"HANDLER_TIME_LOG={log}"]
    OURS.record(OURS.folder(), ["env", *stopwatch, *program.command])
    if not log.exists():
        raise Failure("the stopwatch found no handler")
    lines = [line.split() for line in log.read_text().splitlines()]
    return sum(int(line[2]) for line in lines) / sum(int(line[0]) for line in lines) / 1000


def handler() -> Iterator[Figure]:
    """the mean time in the handler on real programs, where stacks keep changing"""
    programs = {program.name: program for program in real_programs()}

    def measure(name: str) -> float:
        if name in programs:
            return microseconds_in_handler(programs[name])
        return pause_under(EMPTY_HANDLER, PAUSE_PERIOD_US)[0]

    runs = interleave([EMPTY_HANDLER.name, *programs], measure, 5)
    floor = Series(runs[EMPTY_HANDLER.name])
    note(f"The empty handler's pause is {floor.show(' µs')}.")
    rows = [(name, Series(runs[name]).show(" µs")) for name in programs]
    print_table(("program", "in the handler, per sample"), rows)
    for name in programs:
        ratio = Series(runs[name]) / floor
        yield Figure(f"handler time on {name}, over the empty handler's pause", ratio)


def lifetime_under(tool: Tool, program: Program) -> tuple[Lifetime, Path]:
    folder, lifetime = tool.folder(), Lifetime(program)
    tool.record(folder, program.command, variables=lifetime.variables)
    return lifetime, folder


def slowdowns(
    what: str,
    measure: Callable[[Program], dict[Tool, list[tuple[Lifetime, Path]]]],
    seconds_of: Callable[[Lifetime], float],
) -> None:
    rows = []
    for program in real_programs():
        runs = measure(program)
        times = {tool: Series(seconds_of(lifetime) for lifetime, _ in runs[tool]) for tool in runs}
        percent = {tool: (times[tool] / times[BARE] - 1) * 100 for tool in runs}
        for tool, results in runs.items():
            lifetime, folder = results[-1]
            slower = "" if tool is BARE else percent[tool].show("%")
            counts = caught(tool.census(folder), seconds_of(lifetime))
            rows.append((program.name, tool.name, times[tool].show(" s"), slower, *counts))
    print_table(("program", "tool", what, "slowdown", *CAUGHT_HEADS), rows)


def slowdown() -> None:
    """the slowdown of real programs at the default rate, in CPU time"""
    tools = [BARE, EMPTY_HANDLER, OURS, *working()]
    for name in ("lifetime", "empty_handler"):
        library(name)  # Before several threads ask for it at once.
    slowdowns(
        "CPU time",
        lambda program: side_by_side(tools, lambda tool: lifetime_under(tool, program), 5),
        lambda lifetime: lifetime.cpu_seconds,
    )


def elapsed() -> None:
    """the same in elapsed time, which needs a quiet machine"""
    tools = [BARE, EMPTY_HANDLER, OURS, *working()]
    slowdowns(
        "elapsed time",
        lambda program: interleave(tools, lambda tool: lifetime_under(tool, program), 3),
        lambda lifetime: lifetime.seconds,
    )


def bytes_per_sample(tool: Tool, program: Program) -> tuple[float, list[str]]:
    lifetime, folder = lifetime_under(tool, program)
    census = tool.census(folder)
    total = sum(path.stat().st_size for path in tool.data_files(folder))
    each = total / census.samples if census and census.samples else float("inf")
    return each, caught(census, lifetime.seconds)


def size() -> Iterator[Figure]:
    """the bytes recorded for each sample of real programs"""
    tools = [OURS, *working()]
    rows = []
    for program in real_programs():
        runs = interleave(tools, lambda tool: bytes_per_sample(tool, program), 3)
        sizes = {tool: Series(each for each, _ in results) for tool, results in runs.items()}
        rows += [(program.name, tool.name, sizes[tool].show(), *runs[tool][-1][1]) for tool in runs]
        if PERF_DWARF in sizes:
            share = sizes[OURS] / sizes[PERF_DWARF] * 100
            yield Figure(f"bytes a sample on {program.name}, of perf dwarf's", share, "%")
    print_table(("program", "tool", "bytes a sample", *CAUGHT_HEADS), rows)
