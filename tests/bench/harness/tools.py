"""The profilers: how each records and reports, and what it caught.

| tool | settings | a stack is whole if |
|---|---|---|
| collect | its defaults | it says that the walk reached the outermost frame |
| perf | the same user-mode task clock; no build-id pass and no BPF thread, which delay its end by up to a second; the default 8 KiB of stack in dwarf mode | it holds libc's caller of `main` or of a thread's routine, even if frames between are missing |
| gprofng | no archive | it is not marked as truncated or failed |
| gperftools | the real-time timer, since the default one cannot fire more often than the kernel's tick; libunwind, its default, which is quicker than libgcc | it holds `__libc_start_main` |
| samply | saves only; its reports need a browser and are not timed | it holds `__libc_start_main` |

A peer is tried once on a short program, and left out, with the reason, if it is absent or fails.
One that keeps under half of the samples asked for is marked as dropping them.
"""

import ctypes.util
import gzip
import json
import os
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .figures import Withdrawn, note
from .place import ANALYZER, COLLECT, Command, Failure, Finished, Missing
from .place import emptied, installed, library, run
from .workloads import manystacks

DEFAULT_PERIOD_US = 1000


@dataclass(frozen=True)
class Census:
    samples: int
    whole: int

    @property
    def whole_share(self) -> str:
        return f"{100 * self.whole / self.samples:.1f}%" if self.samples else ""


class Tool:
    """A way to run a program. Whatever it records goes into the folder that it is given."""

    is_peer = False
    in_process = False

    def __init__(self, name: str) -> None:
        self.name = name

    def prefix(self, folder: Path, period_us: int) -> Command:
        return []

    def environment(self, folder: Path, period_us: int) -> dict[str, str]:
        return {}

    def report(self, folder: Path) -> Command:
        """The command that prints every function with its exclusive and inclusive time, if any."""
        return []

    def census(self, folder: Path) -> Census | None:
        return None

    def data_files(self, folder: Path) -> Iterator[Path]:
        return folder.iterdir()

    def run(
        self,
        command: Command,
        environment: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> Finished:
        try:
            return run(command, environment, timeout)
        except Failure as failure:
            if self.is_peer:
                raise Withdrawn(f"{self.name} is left out: {failure}") from failure
            raise

    def record(
        self,
        folder: Path,
        program: Command,
        period_us: int = DEFAULT_PERIOD_US,
        variables: dict[str, str] | None = None,
    ) -> Finished:
        variables = variables or {}
        own = self.environment(folder, period_us)
        preloads = [each["LD_PRELOAD"] for each in (own, variables) if "LD_PRELOAD" in each]
        environment = {**own, **variables, "LD_PRELOAD": ":".join(preloads)}
        return self.run([*self.prefix(folder, period_us), *program], environment)

    def folder(self) -> Path:
        """An empty folder, in place of this tool's last one."""
        return emptied(re.sub(r"\W+", "-", self.name))


class EmptyHandler(Tool):
    def environment(self, folder: Path, period_us: int) -> dict[str, str]:
        preload = str(library("empty_handler"))
        return {"LD_PRELOAD": preload, "EMPTY_HANDLER_PERIOD_US": str(period_us)}


def analyzer_json(experiment: Path, report: str) -> Any:
    return json.loads(run([ANALYZER, "-json", f"-{report}", experiment]).output)[report]


class Stacktally(Tool):
    in_process = True

    def __init__(self, name: str, options: Command = (), settings: Command = ()) -> None:
        super().__init__(name)
        self.options = options
        self.settings = settings

    def experiment(self, folder: Path) -> Path:
        return folder / "run.er"

    def prefix(self, folder: Path, period_us: int) -> Command:
        return [COLLECT, "-q", "-p", f"{period_us}u", *self.options, "-o", self.experiment(folder)]

    def report(self, folder: Path) -> Command:
        return [ANALYZER, *self.settings, "-limit", "0", "-functions", self.experiment(folder)]

    def census(self, folder: Path) -> Census:
        overview = analyzer_json(self.experiment(folder), "overview")
        return Census(overview["samples"], overview["proven_stacks"])

    def data_files(self, folder: Path) -> Iterator[Path]:
        return self.experiment(folder).glob("streams/*")


class Perf(Tool):
    is_peer = True
    ROOT = re.compile(r"\b(__libc_start_main|__libc_start_call_main|start_thread)\b")

    def __init__(self, name: str, call_graph: str, settings: Command = ()) -> None:
        super().__init__(name)
        self.call_graph = call_graph
        self.settings = settings

    def prefix(self, folder: Path, period_us: int) -> Command:
        quick = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event"]
        event = ["-e", "task-clock:u", "-c", str(period_us * 1000), "--call-graph", self.call_graph]
        return [installed("perf"), "record", "-q", *quick, *event, "-o", folder / "perf.data", "--"]

    def report(self, folder: Path) -> Command:
        flat = ["--stdio", "--children", "-g", "none"]
        return [installed("perf"), "report", *flat, *self.settings, "-i", folder / "perf.data"]

    def census(self, folder: Path) -> Census:
        fields = ["-F", "tid,ip,sym", "--no-inline", "--max-stack", "1024"]
        script = run([installed("perf"), "script", *fields, "-i", folder / "perf.data"]).output
        stacks = [stack for stack in script.split("\n\n") if stack.strip()]
        return Census(len(stacks), sum(1 for stack in stacks if self.ROOT.search(stack)))


class Gprofng(Tool):
    is_peer = in_process = True

    def prefix(self, folder: Path, period_us: int) -> Command:
        options = ["-p", str(period_us / 1000), "-a", "off"]
        return [installed("gprofng"), "collect", "app", *options, "-o", folder / "run.er"]

    def report(self, folder: Path) -> Command:
        return [installed("gprofng"), "display", "text", "-functions", folder / "run.er"]

    def census(self, folder: Path) -> Census:
        """It prints no counts, but each sample weighs one interval."""
        reports = ["-header", "-metrics", "i.totalcpu:name", "-functions"]
        text = run([installed("gprofng"), "display", "text", *reports, folder / "run.er"]).output
        interval = re.search(r"interval = (\d+) microsecs", text)
        if not interval:
            raise Failure("gprofng's header names no interval")
        counts = {
            name: round(float(seconds) * 1e6 / int(interval[1]))
            for seconds, name in re.findall(r"^ *([\d.]+) +(<[\w-]+>)$", text, re.MULTILINE)
        }
        broken = counts.get("<Truncated-stack>", 0) + counts.get("<Stack-unwind-failed>", 0)
        total = counts.get("<Total>", 0)
        return Census(total, total - broken)

    def data_files(self, folder: Path) -> Iterator[Path]:
        return (path for path in folder.rglob("*") if path.name in ("profile", "data.frameinfo"))


@cache
def start_main_in(libc: str) -> range:
    symbols = run(["nm", "-D", "-S", libc]).output
    start, size = re.findall(r"^(\w+) (\w+) T __libc_start_main\b", symbols, re.MULTILINE)[0]
    return range(int(start, 16), int(start, 16) + int(size, 16))


class Gperftools(Tool):
    is_peer = in_process = True
    SHORTEST_PERIOD_US = 250
    HEADER_WORDS = 5

    def __init__(self, name: str, symbolize: str) -> None:
        super().__init__(name)
        self.symbolize = symbolize

    def environment(self, folder: Path, period_us: int) -> dict[str, str]:
        return {
            "LD_PRELOAD": self.profiler(),
            "CPUPROFILE": str(folder / "profile"),
            "CPUPROFILE_FREQUENCY": str(1_000_000 // period_us),
            "CPUPROFILE_REALTIME": "1",
        }

    @staticmethod
    @cache
    def profiler() -> str:
        name = ctypes.util.find_library("profiler")
        if not name:
            raise Missing("libprofiler is not installed")
        return name

    def busiest(self, folder: Path) -> Path:
        """Each process leaves a file, and pprof takes one program at a time."""
        return max(folder.glob("profile*"), key=lambda path: path.stat().st_size)

    def report(self, folder: Path) -> Command:
        pprof: Command = [installed("go"), "tool", "pprof"]
        return [*pprof, "-top", f"-symbolize={self.symbolize}", self.busiest(folder)]

    def census(self, folder: Path) -> Census:
        """The file has a count, a depth and the addresses of each stack, then the memory map."""
        data = self.busiest(folder).read_bytes()
        libc = re.search(rb"([0-9a-f]+)-[0-9a-f]+ \S+ 0+ \S+ \d+ +(/\S+/libc\.so\.6)", data)
        if not libc:
            raise Failure("gperftools left an unfinished profile")
        base, root = int(libc[1], 16), start_main_in(libc[2].decode())
        words = array("Q", data[: len(data) // 8 * 8])
        samples = whole = 0
        at = self.HEADER_WORDS
        while count := words[at]:
            end = at + 2 + words[at + 1]
            samples += count
            whole += count * any(address - base in root for address in words[at + 2 : end])
            at = end
        return Census(samples, whole)


class Samply(Tool):
    is_peer = True

    def prefix(self, folder: Path, period_us: int) -> Command:
        options = ["--save-only", "--rate", str(1_000_000 // period_us)]
        return [installed("samply"), "record", *options, "-o", folder / "profile.json.gz", "--"]

    def census(self, folder: Path) -> Census:
        profile = json.loads(gzip.decompress((folder / "profile.json.gz").read_bytes()))
        verdicts = [
            whole for thread in profile["threads"] for whole in self.judge(thread, profile["libs"])
        ]
        return Census(len(verdicts), sum(verdicts))

    @staticmethod
    def judge(thread: Any, libraries: Any) -> list[bool]:
        """Whether each sample is whole. In the Firefox format a stack follows its prefix."""

        def is_root(frame: int) -> bool:
            resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
            if resource < 0:
                return False
            path = libraries[thread["resourceTable"]["lib"][resource]]["path"]
            address = thread["frameTable"]["address"][frame]
            return path.endswith("/libc.so.6") and address in start_main_in(path)

        whole: list[bool] = []
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            whole.append((prefix is not None and whole[prefix]) or is_root(frame))
        return [stack is not None and whole[stack] for stack in thread["samples"]["stack"]]


BARE = Tool("no profiler")
EMPTY_HANDLER = EmptyHandler("empty handler")
OURS = Stacktally("collect")
OURS_MACHINE = Stacktally("collect, machine view", ["-a", "ldobjects"], ["-viewmode", "machine"])
PERF_FP = Perf("perf fp", "fp")
PERF_DWARF = Perf("perf dwarf", "dwarf")
PERF_DWARF_MACHINE = Perf("perf dwarf, --no-inline", "dwarf", ["--no-inline"])
GPROFNG = Gprofng("gprofng")
GPERFTOOLS = Gperftools("gperftools", "local")
GPERFTOOLS_UNNAMED = Gperftools("gperftools without names", "none")
SAMPLY = Samply("samply")
PEERS = (PERF_FP, PERF_DWARF, GPROFNG, GPERFTOOLS, SAMPLY)


@cache
def works(peer: Tool) -> bool:
    if not peer.name.startswith(tuple(os.environ.get("BENCH_PEERS", peer.name).split())):
        return False
    try:
        folder = peer.folder()
        peer.record(folder, [manystacks(), "0.1"])
        peer.report(folder)
    except Missing as reason:
        note(f"{peer.name} is left out: {reason}.")
        return False
    except Withdrawn as reason:
        note(str(reason))
        return False
    return True


def working(peers: Sequence[Tool] = PEERS) -> list[Tool]:
    return [peer for peer in peers if works(peer)]


def drops_samples(census: Census, seconds: float, period_us: int) -> bool:
    return census.samples < seconds * 1e6 / period_us / 2


CAUGHT_HEADS = ("samples a second", "whole stacks")


def caught(census: Census | None, seconds: float, period_us: int = DEFAULT_PERIOD_US) -> list[str]:
    """The cells under CAUGHT_HEADS, for a program that was busy for that many seconds."""
    if not census:
        return ["", ""]
    remark = " (drops samples)" if drops_samples(census, seconds, period_us) else ""
    return [f"{census.samples / seconds:,.0f}{remark}", census.whole_share]
