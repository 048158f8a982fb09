"""Reports on a million recorded samples of manystacks.c, which has frame pointers.

million: collect and perf each record two threads for 25 s at a period of 50 µs, once. The function
lists are timed in turn, with their peak resident memory; as the counts differ a little, times are
compared per sample. gprofng and gperftools cannot sample so fast, so they record one thread for
15 s at 4 kHz. Fewer samples share less of their stacks and bear more of the fixed costs, so collect
records that too, and both comparisons are given. A peer with under 5,000 samples is not compared:
its time would be all start-up. pprof takes most of a minute to name this program's addresses,
however few the samples, so it is timed with `-symbolize=none`, and does less than the others.

calltree: `-calltree`, which folds branches under 0.5%, against `-functions` on the same million.

summary: the default report against `-functions`, on each real program and on the same million. It
also lists the findings of each.

jobs: `-functions` on the same million, with `-jobs 1` and `-jobs 2`. The whole command is timed.
The function list and the call tree must be the same in both.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from .figures import Figure, Series, interleave, note, print_table
from .place import ANALYZER, Failure, Missing, Usage, kept, run, usage_of
from .tools import GPERFTOOLS_UNNAMED, GPROFNG, OURS, PERF_FP, Census, Tool, analyzer_json, working
from .workloads import manystacks, real_programs

FEWEST_TO_COMPARE = 5000


@dataclass(frozen=True)
class Recording:
    tool: Tool
    folder: Path
    census: Census


def recording(tool: Tool, period_us: int, *arguments: str) -> Recording:
    def record(folder: Path) -> None:
        tool.record(folder, [manystacks(), *arguments], period_us)
        if census := tool.census(folder):
            (folder / "census").write_text(json.dumps(asdict(census)))

    name = f"{manystacks().parent.name}-{tool.name.replace(' ', '-')}-{period_us}us-{arguments[0]}s"
    folder = kept(name, record)
    return Recording(tool, folder, Census(**json.loads((folder / "census").read_text())))


def a_million(tool: Tool) -> Recording:
    return recording(tool, 50, "25", "2")


def fewer(tool: Tool) -> Recording:
    return recording(tool, 250, "15")


def our_million() -> Path:
    return OURS.experiment(a_million(OURS).folder)


def seconds_of(usages: list[Usage]) -> Series:
    return Series(usage.seconds for usage in usages)


def megabytes_of(usages: list[Usage]) -> Series:
    return Series(usage.peak_bytes / 1e6 for usage in usages)


def million() -> Iterator[Figure]:
    """the function list of a million samples"""
    ours = a_million(OURS)
    note(f"The tree has {analyzer_json(our_million(), 'treestats')['nodes']:,} nodes.")
    perfs = [a_million(peer) for peer in working([PERF_FP])]
    others = []
    for other in map(fewer, working([GPROFNG, GPERFTOOLS_UNNAMED])):
        if other.census.samples >= FEWEST_TO_COMPARE:
            others.append(other)
        else:
            note(f"{other.tool.name} is not compared: it kept only {other.census.samples} samples.")
    recordings = [ours, *perfs, *([fewer(OURS)] if others else []), *others]
    runs = interleave(recordings, lambda each: usage_of(each.tool.report(each.folder)), 3)
    per_sample = {each: seconds_of(runs[each]) * 1e6 / each.census.samples for each in runs}
    rows = [
        (each.tool.name, f"{each.census.samples:,}", each.census.whole_share)
        + (seconds_of(usages).show(" s"), per_sample[each].show(" µs"))
        + (megabytes_of(usages).show(" MB"),)
        for each, usages in runs.items()
    ]
    print_table(("recorded by", "samples", "whole stacks", "time", "a sample", "peak memory"), rows)
    for perf in perfs:
        speed = per_sample[perf] / per_sample[ours]
        yield Figure("-functions on a million samples, faster than perf report", speed)
        memory = megabytes_of(runs[ours]) / megabytes_of(runs[perf])
        yield Figure("its memory, over perf report's", memory)
    for other in others:
        for own in (ours, fewer(OURS)):
            measure = f"-functions on {own.census.samples:,} samples, faster per sample than"
            yield Figure(f"{measure} {other.tool.name}", per_sample[other] / per_sample[own])


def compare(*variants: str) -> list[Series]:
    """Times the analyzer on the million with each set of arguments."""
    experiment = our_million()
    runs = interleave(variants, lambda each: usage_of([ANALYZER, *each.split(), experiment]), 7)
    rows = [
        (f"`{variant}`", seconds_of(usages).show(" s"), megabytes_of(usages).show(" MB"))
        for variant, usages in runs.items()
    ]
    print_table(("analyzer", "time", "peak memory"), rows)
    return [seconds_of(usages) for usages in runs.values()]


def calltree() -> Iterator[Figure]:
    """the call tree of a million samples"""
    functions, tree = compare("-functions", "-calltree")
    yield Figure("-calltree over -functions", tree / functions)


def summarised() -> Iterator[tuple[str, Path]]:
    """Each recording replaces the one before."""
    yield "a million samples", our_million()
    for program in real_programs():
        folder = OURS.folder()
        OURS.record(folder, program.command)
        yield program.name, OURS.experiment(folder)


def summary() -> Iterator[Figure]:
    """the default report against the function list"""
    rows = []
    for name, experiment in summarised():
        runs = interleave(
            ["", "-functions"], lambda each: run([ANALYZER, *each.split(), experiment]).seconds, 9
        )
        default, functions = (Series(1000 * seconds for seconds in each) for each in runs.values())
        kinds = [finding["kind"] for finding in analyzer_json(experiment, "findings")]
        rows.append((name, default.show(" ms"), functions.show(" ms"), ", ".join(kinds) or "none"))
        yield Figure(f"the default report over -functions, on {name}", default / functions)
    print_table(("experiment", "default report", "`-functions`", "findings"), rows)


def jobs() -> Iterator[Figure]:
    """two loader threads against one"""
    if len(os.sched_getaffinity(0)) < 2:
        raise Missing("there is only one processor")
    for report in (["-calltree"], ["-json", "-functions"]):
        outputs = {run([ANALYZER, "-jobs", n, *report, our_million()]).output for n in ("1", "2")}
        if len(outputs) > 1:
            raise Failure(f"{report[-1]} depends on the number of loader threads")
    one, two = compare("-jobs 1 -functions", "-jobs 2 -functions")
    yield Figure("two loader threads against one, with identical reports", one / two)
