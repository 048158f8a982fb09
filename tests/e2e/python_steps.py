"""python_steps.py DATABASE TRUTH: judges the stacks of a single-stepped run of stepped.py.

Each must be one that Python itself reported, and they must come in the same order."""
import itertools
import json
import sqlite3
import sys

# A tracer reports these as separate events, and some have no instruction of their own.
MOST_SKIPPED = 6
MARKS = ("<Un", "<Tr")


def sampled_stacks(path):
    database = sqlite3.connect(path)
    stacks = {0: ()}
    for number, parent, name, file, line in database.execute(
        """SELECT stacks.id, parent, name, frames.path, frames.line FROM stacks
        JOIN frames ON frames.id = frame JOIN functions ON functions.id = function
        WHERE stacks.id > 0 ORDER BY stacks.id"""
    ):
        if (file or "").endswith(".py"):
            shown = (f"{name.split('.')[-1]}:{line}",)
        elif name in ("call_back", "on_trap") or name.startswith(("<Un", "<Tr", "<Py")):
            shown = (name,)
        else:
            shown = ()
        stacks[number] = stacks[parent] + shown
    query = "SELECT stack FROM samples WHERE time IS NOT NULL AND wait IS NULL ORDER BY time"
    return [stacks[number] for (number,) in database.execute(query)]


def true_stacks(path):
    truth = []
    for line in open(path).read().split():
        stack = []
        for frame in line.split(";"):
            if frame.startswith("called_back:"):
                stack.append("call_back")
            stack.append(frame)
        if not truth or truth[-1] != tuple(stack):
            truth.append(tuple(stack))
    return truth


def within_exercise(stacks):
    places = [i for i, s in enumerate(stacks) if any(f.startswith("exercise") for f in s)]
    start = next(i for i in places if "on_trap" in stacks[i - 1] or i + 99 in places)
    for stack in stacks[start : places[-1] + 1]:
        if "on_trap" not in stack:
            stack = stack[1:] if stack and stack[0].startswith("<module>") else stack
            yield stack[:-1] if stack[-1:] == ("call_back",) else stack


def agree(stack, true_stack):
    """A few instructions have no line, and a tracer never stops at them."""
    if stack and stack[-1].endswith(":None") and true_stack[-1].startswith(stack[-1][:-4]):
        return stack[:-1] == true_stack[:-1]
    return stack == true_stack


def without_line(stack):
    return stack[:-1] + (stack[-1].split(":")[0] + ":None",) if stack else stack


def judge(stacks, truth):
    counts = {"steps": 0, "wrong": 0, "marked": 0, "other_line": 0}
    places = {0}  # in the truth, that the stacks so far can have led to
    for stack, repeats in itertools.groupby(stacks):
        steps = len(list(repeats))
        counts["steps"] += steps
        ahead = {p + skipped for p in places for skipped in range(MOST_SKIPPED + 1)}
        matches = {p for p in ahead if p < len(truth) and agree(stack, truth[p])}
        if not matches and any(agree(without_line(stack), truth[p]) for p in places):
            counts["other_line"] += steps
        elif not matches:
            verdict = "marked" if any(f.startswith(MARKS) for f in stack) else "wrong"
            counts[verdict] += steps
            print(verdict, steps, stack, "after", truth[min(places)], file=sys.stderr)
        places = matches or places
    counts["unreached"] = len(truth) - 1 - max(places)
    return counts


print(json.dumps(judge(within_exercise(sampled_stacks(sys.argv[1])), true_stacks(sys.argv[2]))))
