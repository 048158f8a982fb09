"""Function lists from perf.data files of over 200 MB, against perf report.

perf records two threads of manystacks.c, until the file is that large: without stacks and with
frame pointers at a period of 20 µs, and with stack copies at 250 µs. Each report is timed whole,
with its peak resident memory. Ours has exclusive and inclusive counts. It is set against two of
perf's lists: `--children -g none --no-inline`, which has the same, and `--no-children -g none`, which
does not look at the stacks. The latter must give each function of the program the same count as ours.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .figures import Figure, interleave, print_table
from .large_profile import megabytes_of, seconds_of
from .place import ANALYZER, Command, Failure, installed, kept, run, usage_of
from .workloads import manystacks

OURS = "analyzer"
SIZE = 200 * 2**20
KINDS = {
    "no stacks": ["-c", "20000"],
    "`-g`": ["-c", "20000", "-g"],
    "`--call-graph dwarf`": ["-c", "250000", "--call-graph", "dwarf"],
}


def recorded(options: list[str]) -> Path:
    def record(folder: Path) -> None:
        # At that size perf ends the program, and then takes its signal.
        command = 'perf record -q --no-buildid-cache -e cpu-clock "$@" || true'
        limit = ["--max-size", f"{SIZE}B", "-o", str(folder / "perf.data")]
        run(["sh", "-c", command, "-", *options, *limit, manystacks(), "600", "2"])

    installed("perf")
    path = kept(f"{manystacks().parent.name}-perf{''.join(options)}", record) / "perf.data"
    if not path.exists() or path.stat().st_size < SIZE:
        raise Failure("perf record did not fill its file")
    return path


def perf_report(path: Path, *options: str) -> Command:
    return [installed("perf"), "report", "--stdio", "-g", "none", *options, "-i", path]


def exclusive_report(path: Path) -> Command:
    return perf_report(path, "--no-children", "-F", "sample,dso,sym")


def check_counts(path: Path) -> int:
    rows = json.loads(run([ANALYZER, "-json", "-viewmode", "machine", "-functions", path]).output)
    ours = Counter(
        {
            row["name"]: row["exclusive"]["samples"]
            for row in rows["functions"]
            if row["object"] == "manystacks" and "@" not in row["name"]
        }
    )
    theirs: Counter[str] = Counter()
    for words in map(str.split, run(exclusive_report(path)).output.splitlines()):
        if words[1:2] == ["manystacks"] and "@" not in words[3]:
            theirs[words[3]] += int(words[0])
    if not theirs or +ours != theirs:
        raise Failure("perf report counts other samples by function")
    return int(rows["functions"][0]["exclusive"]["samples"])


def perfdata() -> Iterator[Figure]:
    """large perf.data files"""
    rows = []
    for kind, options in KINDS.items():
        path = recorded(options)
        samples = check_counts(path)
        commands: dict[str, Command] = {
            OURS: [ANALYZER, "-limit", "0", "-functions", path],
            "perf, inclusive": perf_report(path, "--children", "--no-inline", "--sort", "dso,sym"),
            "perf, exclusive only": exclusive_report(path),
        }
        runs = interleave(list(commands), lambda tool: usage_of(commands[tool]), 3)
        for tool, usages in runs.items():
            figures = (seconds_of(usages).show(" s"), megabytes_of(usages).show(" MB"))
            rows.append((kind, f"{samples:,}", tool, *figures))
            if tool != OURS:
                speed = seconds_of(usages) / seconds_of(runs[OURS])
                yield Figure(f"{kind}: speed against {tool}", speed)
    print_table(("recorded with", "samples", "report", "time", "peak memory"), rows)
