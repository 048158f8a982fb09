"""Function lists from perf.data files of over 200 MB, against perf report.

perf records two threads of manystacks.c, until the file is that large: without stacks and with
frame pointers at a period of 20 µs, and with stack copies at 250 µs. Each report is timed whole,
with its peak resident memory. `perf report --no-children -g none` lists only exclusive counts, which
is the least that it can do; ours has inclusive ones too. Both must give each function of the program
the same count.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .figures import Verdict, at_least, interleave, print_table
from .large_profile import megabytes_of, seconds_of
from .place import ANALYZER, Command, Failure, installed, kept, run, usage_of
from .workloads import manystacks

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


def perf_report(path: Path) -> Command:
    flat = ["--stdio", "--no-children", "-g", "none", "-F", "sample,dso,sym"]
    return [installed("perf"), "report", *flat, "-i", path]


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
    for words in map(str.split, run(perf_report(path)).output.splitlines()):
        if words[1:2] == ["manystacks"] and "@" not in words[3]:
            theirs[words[3]] += int(words[0])
    if not theirs or +ours != theirs:
        raise Failure("perf report counts other samples by function")
    return int(rows["functions"][0]["exclusive"]["samples"])


def perfdata() -> Iterator[Verdict]:
    """large perf.data files"""
    rows = []
    for kind, options in KINDS.items():
        path = recorded(options)
        samples = check_counts(path)
        commands: dict[str, Command] = {
            "ours": [ANALYZER, "-limit", "0", "-functions", path],
            "perf": perf_report(path),
        }
        runs = interleave(list(commands), lambda tool: usage_of(commands[tool]), 3)
        rows.append(
            (kind, f"{samples:,}")
            + tuple(seconds_of(usages).show(" s") for usages in runs.values())
            + tuple(megabytes_of(usages).show(" MB") for usages in runs.values())
        )
        speed = seconds_of(runs["perf"]) / seconds_of(runs["ours"])
        yield at_least(f"speed against perf report, {kind}", speed, 3)
    print_table(("recorded with", "samples", "analyzer", "perf", "analyzer's peak", "perf's"), rows)
