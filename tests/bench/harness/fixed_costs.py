"""What profiling costs before any sample is taken.

startup: the whole time of each recorder on /bin/true. The kernel's first perf_event_open after an
idle second takes milliseconds, so each run follows a rest. That cost is the time of /bin/true with
the empty handler, less its time alone. It shows only while nothing else on the machine is profiled.

processes: a shell runs /bin/true 300 times, and not at all. The difference, less the same without a
profiler, is divided by 300. It includes the recorder's finishing work.

threads: threads.c creates and joins 2,000 empty threads in turn, and gives the mean. In the floor,
each thread only opens and closes the event, ring and timer that collect needs.
gperftools has one timer for the whole process, so it does nothing for a thread.

memory: resident.c reads its resident size, shared libraries and mapped files included, while all
its threads are alive, and that without a profiler is subtracted. A period of 50 µs stands for a run
twenty times as long, and the peers cannot go so fast. The figure for a thread is the slope.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .figures import Figure, Series, interleave, print_table
from .place import compiled, installed
from .tools import BARE, DEFAULT_PERIOD_US, EMPTY_HANDLER, OURS, Tool, working

REST_SECONDS = 1.2
PROCESSES = 300
THREADS = 2000


def startup() -> Iterator[Figure]:
    """profiling a program that does nothing"""

    def milliseconds(tool: Tool) -> float:
        folder = tool.folder()
        time.sleep(REST_SECONDS)
        return tool.record(folder, [installed("true")]).seconds * 1000

    runs = interleave([BARE, EMPTY_HANDLER, OURS, *working()], milliseconds, 5)
    times = {tool: Series(results) for tool, results in runs.items()}
    print_table(("tool", "/bin/true"), [(tool.name, times[tool].show(" ms")) for tool in times])
    first_open = times[EMPTY_HANDLER] - times[BARE]
    measure = f"collect /bin/true, beyond the first perf_event_open ({first_open.median:.1f} ms)"
    yield Figure(measure, times[OURS] - first_open, " ms")


def processes() -> None:
    """each further process"""

    def seconds(tool: Tool, count: int) -> float:
        loop = f"i=0; while [ $i -lt {count} ]; do {installed('true')}; i=$((i + 1)); done"
        return tool.record(tool.folder(), [installed("sh"), "-c", loop]).seconds

    def milliseconds_each(tool: Tool) -> float:
        seconds(tool, 0)  # Takes the cost of the kernel's first event.
        return (seconds(tool, PROCESSES) - seconds(tool, 0)) * 1000 / PROCESSES

    runs = interleave([BARE, EMPTY_HANDLER, OURS, *working()], milliseconds_each, 5)
    added = {tool: Series(runs[tool]) - Series(runs[BARE]) for tool in runs}
    rows = [(tool.name, Series(runs[tool]).show(" ms"), added[tool].show(" ms")) for tool in runs]
    print_table(("tool", "a process", "added"), rows)


def threads() -> Iterator[Figure]:
    """each thread"""
    floor = Tool("event, ring and timer only")

    def microseconds(tool: Tool) -> float:
        mode = ["floor"] if tool is floor else []
        output = tool.record(tool.folder(), [compiled("threads"), str(THREADS), *mode]).output
        return float(re.findall(r"mean ([\d.]+) us", output)[0])

    runs = interleave([BARE, floor, OURS, *working()], microseconds, 9)
    print_table(
        ("tool", "a thread"), [(tool.name, Series(runs[tool]).show(" µs")) for tool in runs]
    )
    added = Series(runs[OURS]) - Series(runs[floor])
    yield Figure("each thread, over its event, ring and timer", added, " µs")


@dataclass(frozen=True)
class Load:
    threads: int
    milliseconds: int
    period_us: int

    def __str__(self) -> str:
        return f"{self.threads} × {self.milliseconds / 1000:g} s, sampled every {self.period_us} µs"

    def added_kibibytes(self) -> dict[Tool, Series]:
        def resident(tool: Tool) -> int:
            program = [str(compiled("resident")), str(self.threads), str(self.milliseconds)]
            output = tool.record(tool.folder(), program, self.period_us).output
            return int(re.findall(r"(\d+) KiB resident", output)[0])

        peers = working() if self.period_us == DEFAULT_PERIOD_US else []
        runs = interleave([BARE, OURS, *(peer for peer in peers if peer.in_process)], resident, 3)
        bare = Series(runs.pop(BARE))
        return {tool: Series(results) - bare for tool, results in runs.items()}


def memory() -> Iterator[Figure]:
    """the memory added to the program"""
    short, long, many = Load(1, 1000, DEFAULT_PERIOD_US), Load(1, 4000, 50), Load(33, 300, 50)
    few = Load(1, many.milliseconds, many.period_us)
    added = {load: load.added_kibibytes() for load in (short, long, few, many)}
    rows = [
        (load, tool.name, figure.show(" KiB"))
        for load, figures in added.items()
        for tool, figure in figures.items()
    ]
    print_table(("threads and CPU time", "tool", "added"), rows)
    slope = (added[many][OURS] - added[few][OURS]) / (many.threads - few.threads)
    yield Figure("memory added for each thread", slope, " KiB")
