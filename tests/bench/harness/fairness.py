"""How far shares are from the truth, and how often -fail_on_regression raises an alarm.

beats: a loop spends a part of each beat in each of two functions, and measures their shares itself.
gate: five runs against five, beside a busy process for each processor.
"""

import json
import math
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .figures import Figure, Series, print_table, repeats
from .place import ANALYZER, COLLECT, SOURCES, Failure, compiled, run, scratch

BEATS = (100, 125, 250, 333, 500, 1000, 1234, 2000, 4000, 5000, 10000, 16667, 20000)
RUNS_A_SIDE = 5


def error_of(program: Path, options: list[str], loop: str, beat: int) -> float:
    """In standard errors of as many independent samples."""
    own = float(
        run([COLLECT, "-q", "-O", "beat.er", *options, program, loop, str(beat), "1.5"]).output
    )
    rows = json.loads(run([ANALYZER, "-json", "-functions", "beat.er"]).output)["functions"]
    parts = {row["name"]: row["inclusive"] for row in rows if row["name"] in ("first", "second")}
    count = sum(part["samples"] for part in parts.values())
    share = parts.get("first", {"cpu": 0})["cpu"] / sum(part["cpu"] for part in parts.values())
    return float(share - own) / math.sqrt(own * (1 - own) / count)


def beats() -> Iterator[Figure]:
    """shares in a periodic loop"""
    program = scratch() / "beat"
    run(["gcc", "-O2", "-pthread", SOURCES / "../programs/runtime/beat.c", "-o", program])
    modes: dict[str, list[str]] = {"preloaded": [], "from outside": ["--outside"]}
    errors = {
        f"{mode}, {words}": [error_of(program, options, loop, beat) for beat in BEATS]
        for mode, options in modes.items()
        for loop, words in (("thread", "busy"), ("sleep", "sleeping"))
    }
    print_table(
        ("beat in µs", *map(str, BEATS)),
        [(mode, *(f"{each:+.1f}" for each in row)) for mode, row in errors.items()],
    )
    for mode, row in errors.items():
        yield Figure(f"worst error, {mode}", Series([max(max(row), -min(row))]), " standard errors")


def record_side(name: str, command: list[str | Path]) -> list[str]:
    paths = [f"{name}{number}.er" for number in range(RUNS_A_SIDE)]
    for path in paths:
        run([COLLECT, "-q", "-O", path, *command])
    return paths


def fails_gate(before: list[str], after: list[str]) -> bool:
    command = [str(ANALYZER), "-fail_on_regression", "5", *before, "-vs", *after]
    result = subprocess.run(command, cwd=scratch(), capture_output=True, text=True)
    if result.returncode not in (0, 3):
        raise Failure(result.stderr)
    return result.returncode == 3


def gate() -> Iterator[Figure]:
    """false and true alarms of -fail_on_regression 5"""
    program = compiled("rounds")
    load = [subprocess.Popen([program, "1000000000"]) for _ in os.sched_getaffinity(0)]
    false_alarms, true_alarms = [], []
    try:
        for _ in repeats(20):
            equal = record_side("equal", [program, "1000"])
            before = record_side("before", [program, "1000"])
            slower = record_side("slower", [program, "1100"])
            false_alarms.append(fails_gate(before, equal))
            true_alarms.append(fails_gate(before, slower))
    finally:
        for process in load:
            process.kill()
            process.wait()
    trials = len(true_alarms)
    for what, alarms in (
        ("of equal programs", false_alarms),
        ("after 10% more of everything", true_alarms),
    ):
        yield Figure(f"failures {what}, in {trials}", Series([sum(alarms)]), "")
