"""What -H costs programs that allocate all the time.

| program | does |
|---|---|
| trees | next to nothing but malloc and free, of 24 bytes each |
| sqlite3 | the table of the other rows |
| python3 | their script, with every object from malloc (PYTHONMALLOC=malloc) |

heap: the program's own CPU time, with CPU sampling at its default. All run side by side.
heaptrack: the elapsed time of the whole command, since heaptrack works in three processes. The
ratio is of the time added, since heaptrack does not even double that of sqlite3.
"""

from collections.abc import Iterator
from pathlib import Path

from .figures import Figure, Series, interleave, print_table, side_by_side
from .place import Command, compiled, installed, library
from .tools import BARE, OURS, Stacktally, Tool
from .workloads import Lifetime, Program, real_programs

SAMPLED = Stacktally("collect -H on", ["-H", "on"])
EXACT = Stacktally("collect -H 1", ["-H", "1"])
VARIABLES = {"PYTHONMALLOC": "malloc"}


class Heaptrack(Tool):
    def prefix(self, folder: Path, period_us: int) -> Command:
        return [installed("heaptrack"), "-o", folder / "run"]


def programs(tree_rounds: int) -> list[tuple[Program, Command]]:
    trees = Program("trees", [str(tree_rounds)])
    real = [each for each in real_programs() if each.name in ("sqlite3", "python3")]
    return [
        (trees, [compiled("trees"), *trees.arguments]),
        # With -I, python3 would ignore PYTHONMALLOC.
        *((each, ["-s" if word == "-I" else word for word in each.command]) for each in real),
    ]


def heap() -> None:
    """the slowdown of allocation-heavy programs under -H on, in CPU time"""
    library("lifetime")  # Before several threads ask for it at once.
    rows = []
    for program, command in programs(1000):

        def cpu_seconds(tool: Tool) -> float:
            lifetime = Lifetime(program)
            tool.record(tool.folder(), command, variables={**VARIABLES, **lifetime.variables})
            return lifetime.cpu_seconds

        runs = side_by_side([BARE, OURS, SAMPLED], cpu_seconds, 5)
        bare = Series(runs[BARE])
        plain, sampled = ((Series(runs[tool]) / bare - 1) * 100 for tool in (OURS, SAMPLED))
        rows.append((program.name, bare.show(" s"), plain.show("%"), sampled.show("%")))
    print_table(("program", BARE.name, OURS.name, SAMPLED.name), rows)


def heaptrack() -> Iterator[Figure]:
    """recording every allocation, beside heaptrack"""
    peer = Heaptrack("heaptrack")
    tools = [BARE, EXACT, peer]
    rows = []
    for program, command in programs(50):
        runs = interleave(
            tools, lambda tool: tool.record(tool.folder(), command, variables=VARIABLES).seconds, 7
        )
        bare, ours, theirs = (Series(runs[tool]) for tool in tools)
        rows.append((program.name, *(each.show(" s") for each in (bare, ours, theirs))))
        whole = f"whole commands: {(theirs / ours).median:.2f}×"
        added = (theirs - bare) / (ours - bare)
        yield Figure(f"time that heaptrack adds to {program.name}, over ours ({whole})", added)
    print_table(("program", *(tool.name for tool in tools)), rows)
