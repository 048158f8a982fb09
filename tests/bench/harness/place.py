"""Where the benchmarks work, and how they build and run commands there."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Command = Sequence[str | Path]

SOURCES = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("STACKTALLY_BUILD", ".")).resolve()
COLLECT = BUILD / "bin/collect"
ANALYZER = BUILD / "bin/analyzer"


class Missing(Exception):
    """This machine lacks something."""


class Failure(Exception):
    """A command failed, or gave a wrong result."""


@dataclass(frozen=True)
class Finished:
    output: str
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@cache
def scratch() -> Path:
    return Path(tempfile.mkdtemp(prefix="stacktally-bench."))


def remove_scratch() -> None:
    shutil.rmtree(scratch())


def emptied(name: str) -> Path:
    folder = scratch() / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def kept(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder that is filled once, and outlives the run if BENCH_KEEP is set."""
    folder = Path(os.environ.get("BENCH_KEEP") or scratch()).resolve() / name
    complete = folder / "complete"
    if not complete.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        complete.touch()
        os.sync()  # Writing it back later would disturb a measurement.
    return folder


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def installed(name: str) -> Path:
    """Prefers the distribution's program to a version manager's wrapper."""
    path = shutil.which(name, path=os.defpath) or shutil.which(name)
    if not path:
        raise Missing(f"{name} is not installed")
    return Path(path)


def run(
    command: Command, environment: Mapping[str, str] | None = None, timeout: float | None = None
) -> Finished:
    """A command that reaches the timeout is stopped, and counts as finished then."""
    variables = {**os.environ, **(environment or {})}
    start = time.monotonic()
    try:
        result = subprocess.run(
            command,
            env=variables,
            cwd=scratch(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return Finished("", start, time.monotonic())
    except OSError as error:
        raise Failure(str(error)) from error
    end = time.monotonic()
    if result.returncode:
        message = (result.stderr or result.stdout).decode(errors="replace")
        raise Failure(
            f"{Path(command[0]).name} gave status {result.returncode}: {textwrap.shorten(message, 165)}"
        )
    return Finished(result.stdout.decode(errors="replace"), start, end)


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    output: str


def usage_of(command: Command) -> Usage:
    """Goes through GNU time, since a child of this process would inherit its peak memory."""
    log = scratch() / "peak"
    finished = run([installed("time"), "-f", "%M", "-o", log, *command])
    return Usage(finished.seconds, int(log.read_text()) * 1024, finished.output)


def made(target: str) -> Path:
    run(["make", "-s", "-C", BUILD, target])
    return BUILD / target


@cache
def compiled(name: str, *flags: str) -> Path:
    """Builds tests/bench/NAME.c, in a folder that is named after its content and flags."""
    command = ["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", *flags, str(SOURCES / f"{name}.c")]
    version = digest((run([*command, "-E", "-P"]).output + " ".join(flags)).encode())
    return kept(f"{name}-{version}", lambda folder: run([*command, "-o", folder / name])) / name


def library(name: str) -> Path:
    return compiled(name, "-shared", "-fPIC", "-Wl,-z,now")
