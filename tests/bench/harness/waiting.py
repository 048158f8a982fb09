"""How long the user waits for a report.

latency: from a real program's call of exit, which lifetime.c notes in the same way under every
tool, until the report command has printed every function and ended. So the recorder's finishing
work counts. Each round records afresh at 1 kHz; files are in the page cache. The machine view is
`collect -a ldobjects` and `analyzer -viewmode machine`. It shows no inlined frames, so it is also
compared with `perf report --no-inline`. pprof reads only the busiest process of g++. perf can
take minutes over inlined frames, so it is stopped after 20 s, which then counts as its time.

debuginfo: ceph-osd, a C++ program whose debug file is among the largest in Debian, formats a store
while it is sampled at 4 kHz. Each round records afresh, and then runs `-functions` and `-lines` with
their defaults, so nothing that one round computed helps the next.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .figures import Figure, Series, interleave, note, print_table
from .place import ANALYZER, Missing, installed, run, usage_of
from .tools import CAUGHT_HEADS, GPERFTOOLS, GPROFNG, OURS, OURS_MACHINE
from .tools import PERF_DWARF, PERF_DWARF_MACHINE, PERF_FP, Tool, caught, working
from .workloads import Lifetime, Program, ceph_osd, real_programs

PATIENCE_SECONDS = 20
LATENCY_PEERS = (PERF_FP, PERF_DWARF, PERF_DWARF_MACHINE, GPROFNG, GPERFTOOLS)
LATENCY_RATIOS = (
    (OURS, PERF_DWARF),
    (OURS_MACHINE, PERF_DWARF),
    (OURS_MACHINE, PERF_DWARF_MACHINE),
    (OURS_MACHINE, GPERFTOOLS),
)


@dataclass(frozen=True)
class Wait:
    finishing_ms: float
    total_ms: float
    program_seconds: float
    folder: Path


def wait_for_functions(tool: Tool, program: Program) -> Wait:
    folder, lifetime = tool.folder(), Lifetime(program)
    recorded = tool.record(folder, program.command, variables=lifetime.variables)
    reported = tool.run(
        tool.report(folder), timeout=PATIENCE_SECONDS if tool is PERF_DWARF else None
    )
    finishing = recorded.end - lifetime.end
    return Wait(finishing * 1000, (finishing + reported.seconds) * 1000, lifetime.seconds, folder)


def latency() -> Iterator[Figure]:
    """from the program's end to the function list"""
    tools = [OURS, OURS_MACHINE, *working(LATENCY_PEERS)]
    rows = []
    for program in real_programs():
        runs = interleave(tools, lambda tool: wait_for_functions(tool, program), 3)
        totals = {tool: Series(wait.total_ms for wait in waits) for tool, waits in runs.items()}
        for tool, waits in runs.items():
            finishing = Series(wait.finishing_ms for wait in waits).show(" ms")
            counts = caught(tool.census(waits[-1].folder), waits[-1].program_seconds)
            rows.append((program.name, tool.name, totals[tool].show(" ms"), finishing, *counts))
        if PERF_DWARF in totals and max(totals[PERF_DWARF].values) >= PATIENCE_SECONDS * 1000:
            note(f"On {program.name}, {PERF_DWARF.name} was stopped unfinished: it needs longer.")
        for ours, peer in LATENCY_RATIOS:
            if peer in totals:
                measure = f"wait after {program.name}: {ours.name} over {peer.name}"
                yield Figure(measure, totals[ours] / totals[peer])
    print_table(("program", "tool", "wait", "of it, the recorder's", *CAUGHT_HEADS), rows)


def debug_file_of(program: Path) -> Path:
    build_id = re.findall(r"Build ID: (\w+)", run(["readelf", "-n", program]).output)[0]
    path = Path("/usr/lib/debug/.build-id", build_id[:2], f"{build_id[2:]}.debug")
    if not path.exists():
        raise Missing(f"{program.name}'s debug file is not installed")
    return path


def uncompressed_dwarf_bytes(path: Path) -> int:
    total = 0
    for section in re.split(r"\n +\[ *\d+\] ", run(["readelf", "-tW", path]).output):
        if section.startswith(".debug_"):
            compressed = re.search(r"(?:ZLIB|ZSTD), (\w+)", section)
            total += int(compressed[1] if compressed else section.split()[4], 16)
    return total


def debuginfo() -> None:
    """a program with very much debug information"""
    debug_file = debug_file_of(installed("ceph-osd"))
    note(
        f"ceph-osd has {uncompressed_dwarf_bytes(debug_file) / 1e6:.0f} MB of DWARF, "
        f"in a file of {debug_file.stat().st_size / 1e6:.0f} MB."
    )

    def measure(tool: Tool) -> dict[str, tuple[float, int]]:
        program, folder = ceph_osd(), tool.folder()
        lifetime = Lifetime(program)
        recorded = tool.record(folder, program.command, 250, lifetime.variables)
        steps = {"collect, after the program's end": (recorded.end - lifetime.end, 0)}
        for report in ("-functions", "-lines"):
            usage = usage_of([ANALYZER, report, OURS.experiment(folder)])
            steps[report] = (usage.seconds, usage.peak_bytes)
        return steps

    rounds = interleave([OURS], measure, 3)[OURS]
    seconds = {step: Series(each[step][0] for each in rounds) for step in rounds[0]}
    peaks = {step: Series(each[step][1] / 1e6 for each in rounds) for step in rounds[0]}
    rows = [
        (step, seconds[step].show(" s"), peaks[step].show(" MB") if peaks[step].median else "")
        for step in seconds
    ]
    print_table(("step", "time", "peak memory"), rows)
