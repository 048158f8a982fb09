#!/usr/bin/env python3
"""judge.py RECORDING...: compares the stepper's samples with its truth.data, and prints JSON.

For each recording and each delay, it counts the samples whose stack is
  at_event   the true one of the event,
  later      another that the thread really had before the interrupt,
  marked     said to be in doubt,
  wrong      none of those;
and those whose instruction is the event's (on_event) or, by outcome, another (elsewhere).
`bias` is the share of the profile by function that differs from the events' own.
"""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from typing import Any

BASE_WEIGHT = 1 << 20
STEPS_PER_NUMBER = 128
MARKS = ("<Uncertain-caller>", "<Guessed-caller>", "<Stack-unwind-failed>", "<Truncated-stack>")

Sample = dict[str, Any]


def samples_of(recording: str) -> dict[tuple[int, int], Sample]:
    """By number and delay."""
    command = ["analyzer", "-viewmode", "machine", "-json", "-samples", recording]
    rows = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["samples"]
    weights = (max(row["exclusive"].values()) - BASE_WEIGHT for row in rows)
    return {divmod(weight, STEPS_PER_NUMBER): row for weight, row in zip(weights, rows)}


def verdict(sample: Sample, story: list[Sample]) -> str:
    if sample["stack"] == story[0]["stack"]:
        return "at_event"
    if any(sample["stack"] == step["stack"] for step in story):
        return "later"
    return "marked" if any(mark in sample["stack"] for mark in MARKS) else "wrong"


def judge(pairs: list[tuple[Sample, list[Sample]]]) -> dict[str, Any]:
    counts = Counter(verdict(sample, story) for sample, story in pairs)
    on_event: Counter[str] = Counter()
    elsewhere: Counter[str] = Counter()
    drift: Counter[str] = Counter()
    for sample, story in pairs:
        is_on_event = all(sample[key] == story[0][key] for key in ("object", "address"))
        (on_event if is_on_event else elsewhere)[sample.get("attribution", "unsaid")] += 1
        counts["addressed"] += sample["data_address"] is not None
        counts["misaddressed"] += sample["data_address"] not in (None, story[0]["data_address"])
        counts["unknown"] += sample["function"] == "<Unknown>"
        drift[sample["function"]] += 1
        drift[story[0]["function"]] -= 1
    keys = ("at_event", "later", "marked", "wrong", "addressed", "misaddressed", "unknown")
    return {
        "samples": len(pairs),
        **{key: counts[key] for key in keys},
        "on_event": on_event,
        "elsewhere": elsewhere,
        "bias": sum(abs(count) for count in drift.values()) / 2 / len(pairs),
    }


def main() -> None:
    truth = samples_of("truth.data")
    rows = []
    for recording in sys.argv[1:]:
        by_delay = defaultdict(list)
        for (number, delay), sample in samples_of(recording).items():
            by_delay[delay].append((sample, [truth[number, step] for step in range(delay + 1)]))
        for delay, pairs in sorted(by_delay.items()):
            rows.append({"recording": recording, "delay": delay, **judge(pairs)})
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
