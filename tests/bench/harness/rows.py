"""The list of rows, and the loop that runs them."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterator

from . import code_analysis, exact, fairness, fixed_costs, heap, languages, large_profile, locks
from . import openmp, page, perf_data, ranks, sampling_cost, scaling, waiting, walks, watching
from .figures import Figure, note, print_figures
from .place import Failure, Missing, remove_scratch

# Each prints its own tables, and may yield further figures.
ROWS: dict[str, Callable[[], Iterator[Figure] | None]] = {
    "pause": sampling_cost.pause,
    "handler": sampling_cost.handler,
    "slowdown": sampling_cost.slowdown,
    "elapsed": sampling_cost.elapsed,
    "size": sampling_cost.size,
    "startup": fixed_costs.startup,
    "processes": fixed_costs.processes,
    "threads": fixed_costs.threads,
    "memory": fixed_costs.memory,
    "openmp": openmp.openmp,
    "node": languages.node,
    "python": languages.python,
    "heap": heap.heap,
    "heaptrack": heap.heaptrack,
    "locks": locks.locks,
    "watching": watching.watching,
    "exact": exact.exact,
    "latency": waiting.latency,
    "debuginfo": waiting.debuginfo,
    "page": page.page,
    "ranks": ranks.ranks,
    "million": large_profile.million,
    "perfdata": perf_data.perfdata,
    "calltree": large_profile.calltree,
    "summary": large_profile.summary,
    "jobs": large_profile.jobs,
    "samples": scaling.samples,
    "stacks": scaling.stacks,
    "wide": scaling.wide,
    "analysis": code_analysis.analysis,
    "walks": walks.walks,
    "beats": fairness.beats,
    "gate": fairness.gate,
}


def run_row(name: str) -> bool:
    """Tells whether nothing failed."""
    print(f"## {name}: {ROWS[name].__doc__}\n", flush=True)
    start = time.monotonic()
    try:
        print_figures(ROWS[name]() or ())
    except (Missing, Failure) as problem:
        note(f"Not measured: {problem}")
        return isinstance(problem, Missing)
    print(f"bench: {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


def main(usage: str, names: list[str]) -> int:
    if not set(names) <= set(ROWS):
        print(usage, "Rows:", sep="\n", file=sys.stderr)
        for name, row in ROWS.items():
            print(f"  {name:<10} {row.__doc__}", file=sys.stderr)
        return 0 if names == ["--help"] else 2
    os.environ.update(DEBUGINFOD_URLS="", LC_ALL="C")
    note(
        f"{platform.machine()}, {len(os.sched_getaffinity(0))} processors, "
        f"Linux {platform.release()}. Figures are medians, with the range in brackets, "
        "or the quartiles from 7 rounds on. Ratios and differences are taken within each round."
    )
    try:
        succeeded = [run_row(name) for name in names or ROWS]
    finally:
        remove_scratch()
    return 0 if all(succeeded) else 1
