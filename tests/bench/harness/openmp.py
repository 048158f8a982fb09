"""What profiling costs an OpenMP program at its worst.

openmp: tiny.c runs a million regions of two threads, in which each thread adds one to a counter,
and times them itself. It is built with gcc for libgomp and with clang for libomp.
"""

import os
from collections.abc import Iterator

from .figures import Figure, Series, interleave, print_table
from .place import SOURCES, Missing, emptied, installed, run
from .tools import BARE, OURS, Tool

REGIONS = 1_000_000


def openmp() -> Iterator[Figure]:
    """a million tiny OpenMP regions"""
    if len(os.sched_getaffinity(0)) < 2:
        raise Missing("it takes two processors")
    source, program = SOURCES.parent / "programs/openmp/tiny.c", emptied("openmp") / "tiny"

    def seconds(tool: Tool) -> float:
        return float(tool.record(tool.folder(), [program, str(REGIONS)]).output)

    rows = []
    for compiler, library in (("gcc", "libgomp"), ("clang", "libomp")):
        run([installed(compiler), "-O2", "-g", "-fopenmp", source, "-o", program])
        runs = interleave([BARE, OURS], seconds, 5)
        bare, ours = Series(runs[BARE]), Series(runs[OURS])
        rows.append((library, bare.show(" s"), ours.show(" s")))
        yield Figure(f"a million tiny regions on {library}, over the bare run", ours / bare)
    print_table(("runtime", BARE.name, OURS.name), rows)
