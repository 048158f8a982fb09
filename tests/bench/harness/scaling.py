"""How `analyzer -functions` grows with its input.

These experiments are not recorded: generate.c writes them with the runtime's own writer. Each row
times a small and a ten times larger one in turn, with their peak resident memory.

samples: 10 and 100 million samples of the same 100,000 stacks.

stacks: 1 and 10 million distinct stacks, each sampled once. The bytes of a node are the growth in
peak memory over the growth in nodes, so they include the index and the report's own arrays.

wide: the same for 100,000 and a million children of one node.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .figures import Figure, Series, interleave, print_table
from .place import ANALYZER, SOURCES, digest, kept, made, run, usage_of
from .tools import analyzer_json

MILLION = 1_000_000


@dataclass(frozen=True)
class Growth:
    time: Series
    memory: Series
    added_bytes: Series
    added_nodes: int


def generated(sample_count: int, stack_count: int, shape: str) -> Path:
    arguments = [str(sample_count), str(stack_count), shape]

    def generate(folder: Path) -> None:
        run([made("obj/tests/bench/generate"), folder / "run.er", *arguments])

    version = digest((SOURCES / "generate.c").read_bytes())
    return kept("-".join(["generated", version, *arguments]), generate) / "run.er"


def growth(shape: str, small: tuple[int, int], large: tuple[int, int]) -> Growth:
    """Each size is a count of samples and of stacks."""
    paths = {size: generated(*size, shape) for size in (small, large)}
    trees = {size: analyzer_json(path, "treestats") for size, path in paths.items()}
    runs = interleave(list(paths), lambda size: usage_of([ANALYZER, "-functions", paths[size]]), 3)
    seconds = {size: Series(usage.seconds for usage in runs[size]) for size in runs}
    peak = {size: Series(usage.peak_bytes for usage in runs[size]) for size in runs}
    rows = [
        [f"{count:,}" for count in (*size, trees[size]["nodes"], trees[size]["width"])]
        + [seconds[size].show(" s"), (peak[size] / 1e6).show(" MB")]
        for size in runs
    ]
    heads = ("generated samples", "stacks", "nodes", "most children", "time", "peak memory")
    print_table(heads, rows)
    return Growth(
        time=seconds[large] / seconds[small],
        memory=peak[large] / peak[small],
        added_bytes=peak[large] - peak[small],
        added_nodes=trees[large]["nodes"] - trees[small]["nodes"],
    )


def samples() -> Iterator[Figure]:
    """ten times the samples"""
    grown = growth("deep", (10 * MILLION, 100_000), (100 * MILLION, 100_000))
    yield Figure("time for ten times the samples (generated)", grown.time)
    yield Figure("memory for ten times the samples (generated)", grown.memory)


def tenfold_stacks(shape: str, count: int, what: str) -> Iterator[Figure]:
    grown = growth(shape, (count, count), (10 * count, 10 * count))
    yield Figure(f"time for ten times the {what} (generated)", grown.time)
    per_node = grown.added_bytes / grown.added_nodes
    yield Figure(f"memory a node, by {what} (generated)", per_node, " bytes")


def stacks() -> Iterator[Figure]:
    """ten times the distinct stacks"""
    return tenfold_stacks("deep", MILLION, "distinct stacks")


def wide() -> Iterator[Figure]:
    """one node with a million children"""
    return tenfold_stacks("wide", MILLION // 10, "children of one node")
