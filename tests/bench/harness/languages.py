"""What the frames of JavaScript and Python cost, beside each language's usual profiler.

node: the TypeScript compiler checks a file against its standard library.
python: a script solves the problem of the eleven queens with generators, in Python alone.

All sample 1,000 times a second. CPU time is the program's own, taken with all contestants side by
side on one processor. It leaves out py-spy, which stops the program from another process.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .figures import Figure, Series, interleave, note, print_table, side_by_side
from .place import COLLECT, Command, Finished, Missing, installed, library, run
from .sampling_cost import lifetime_under
from .tools import BARE, DEFAULT_PERIOD_US, OURS, Stacktally, Tool
from .workloads import Lifetime, Program, written

ROUNDS = 7

QUEENS = """
def is_safe(columns, new):
    for distance, old in enumerate(reversed(columns), 1):
        if new == old or abs(new - old) == distance:
            return False
    return True
def solutions(size, columns):
    if len(columns) == size:
        yield columns
        return
    for new in range(size):
        if is_safe(columns, new):
            yield from solutions(size, columns + [new])
for _ in range(3):
    print(sum(1 for _ in solutions(11, [])))
"""


class CpuProf(Tool):
    is_peer = in_process = True

    def record(
        self,
        folder: Path,
        program: Command,
        period_us: int = DEFAULT_PERIOD_US,
        variables: dict[str, str] | None = None,
    ) -> Finished:
        options = ["--cpu-prof", f"--cpu-prof-interval={period_us}", f"--cpu-prof-dir={folder}"]
        return super().record(folder, [program[0], *options, *program[1:]], period_us, variables)


class PySpy(Tool):
    is_peer = True

    def prefix(self, folder: Path, period_us: int) -> Command:
        options = ["--native", "--rate", str(1_000_000 // period_us), "--format", "raw"]
        # It may fail to reap the program after it has written its file, so only that file counts.
        lenient: Command = ["sh", "-c", '"$@" || test -s "$0"', folder / "stacks"]
        return [*lenient, installed("py-spy"), "record", *options, "-o", folder / "stacks", "--"]


def without_frames(language: str) -> list[Tool]:
    """collect with that language turned off, if it has such an option."""
    option = f"--{language}"
    has_option = option in run([COLLECT, "--help"]).output
    return [Stacktally(f"collect {option} off", [option, "off"])] if has_option else []


def compare(program: Program, language: str, peers: Sequence[Tool]) -> Iterator[Figure]:
    def measure(tool: Tool) -> Lifetime:
        return lifetime_under(tool, program)[0]

    library("lifetime")  # Before several threads ask for it at once.
    plain = without_frames(language)
    tools = [BARE, *plain, OURS, *peers]
    apart = interleave(tools, measure, ROUNDS)
    together = side_by_side([t for t in tools if not isinstance(t, PySpy)], measure, ROUNDS)
    times = {
        "elapsed": {tool: Series(each.seconds for each in apart[tool]) for tool in apart},
        "CPU": {tool: Series(each.cpu_seconds for each in together[tool]) for tool in together},
    }

    def cells(tool: Tool, series: dict[Tool, Series]) -> list[str]:
        if tool not in series:
            return ["", ""]
        slower = (series[tool] / series[BARE] - 1) * 100
        return [series[tool].show(" s"), "" if tool is BARE else slower.show("%")]

    rows = [(t.name, *cells(t, times["elapsed"]), *cells(t, times["CPU"])) for t in apart]
    print_table(("tool", "elapsed", "slowdown", "CPU time", "slowdown"), rows)
    for tool in plain:
        for kind, series in times.items():
            added = (series[OURS] - series[tool]) / series[BARE] * 100
            yield Figure(f"what the frames add to the run's {kind} time", added, "%")


def node() -> Iterator[Figure]:
    """the TypeScript compiler under collect and under node --cpu-prof"""
    source = written("checked.ts", "export const answer: number = 42;\n")
    program = Program("node", [installed("tsc").resolve(), "--noEmit", source])
    return compare(program, "javascript", [CpuProf("node --cpu-prof")])


def python() -> Iterator[Figure]:
    """a Python script under collect and under py-spy --native"""
    peers: list[Tool] = []
    try:
        installed("py-spy")
        peers.append(PySpy("py-spy --native"))
    except Missing as reason:
        note(f"{reason}, and is left out.")
    return compare(Program("python3", ["-I", written("queens.py", QUEENS)]), "python", peers)
