"""Paired rounds, their statistics, and Markdown."""

import os
import statistics
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Contestant = TypeVar("Contestant")
Result = TypeVar("Result")

FEWEST_FOR_QUARTILES = 7


class Withdrawn(Exception):
    """A contestant cannot go on, and the others can."""


def repeats(default: int) -> range:
    return range(int(os.environ.get("BENCH_REPEATS") or default))


def interleave(
    contestants: Sequence[Contestant], measure: Callable[[Contestant], Result], rounds: int
) -> dict[Contestant, list[Result]]:
    """Measures each contestant once a round. Each round starts one contestant further on."""
    results: dict[Contestant, list[Result]] = {contestant: [] for contestant in contestants}
    for number in repeats(rounds):
        order = list(results)
        first = number % len(order)
        for contestant in order[first:] + order[:first]:
            try:
                results[contestant].append(measure(contestant))
            except Withdrawn as reason:
                note(str(reason))
                del results[contestant]
    return results


def side_by_side(
    contestants: Sequence[Contestant], measure: Callable[[Contestant], Result], rounds: int
) -> dict[Contestant, list[Result]]:
    """Measures all contestants at once on one processor, which they get in turns of milliseconds.
    Whatever changes the processor's speed then changes it for all of them."""
    results: dict[Contestant, list[Result]] = {contestant: [] for contestant in contestants}
    processor = {max(os.sched_getaffinity(0))}
    with ThreadPoolExecutor(len(results), "", os.sched_setaffinity, (0, processor)) as pool:
        for _ in repeats(rounds):
            for contestant, future in [(each, pool.submit(measure, each)) for each in results]:
                try:
                    results[contestant].append(future.result())
                except Withdrawn as reason:
                    note(str(reason))
                    del results[contestant]
    return results


def digits(value: float) -> str:
    """Three significant digits, without an exponent."""
    decimals = 0 if abs(value) >= 100 or value == 0 else 1 if abs(value) >= 10 else 2
    return f"{value:,.{decimals}f}" if abs(value) >= 0.1 or value == 0 else f"{value:.2g}"


class Series:
    """A value for each round. Arithmetic between two pairs their rounds."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)

    def pairs(self, other: "Series | float") -> Iterable[tuple[float, float]]:
        if isinstance(other, Series):
            return zip(self.values, other.values, strict=True)
        return ((value, other) for value in self.values)

    def __sub__(self, other: "Series | float") -> "Series":
        return Series(a - b for a, b in self.pairs(other))

    def __mul__(self, other: "Series | float") -> "Series":
        return Series(a * b for a, b in self.pairs(other))

    def __truediv__(self, other: "Series | float") -> "Series":
        return Series(a / b if b else float("inf") for a, b in self.pairs(other))

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> tuple[float, float]:
        if len(self.values) < FEWEST_FOR_QUARTILES:
            return min(self.values), max(self.values)
        low, _, high = statistics.quantiles(self.values, method="inclusive")
        return low, high

    def show(self, unit: str = "") -> str:
        low, high = self.spread
        spread = f" ({digits(low)} to {digits(high)})" if low != high else ""
        return digits(self.median) + unit + spread


@dataclass(frozen=True)
class Figure:
    """A result that a row derives from its measurements, such as a ratio."""

    measure: str
    series: Series
    unit: str = "×"


def note(text: str) -> None:
    print(text, end="\n\n", flush=True)


def print_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in (heads, *rows)]
        note("\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]]))


def print_figures(figures: Iterable[Figure]) -> None:
    rows = [(each.measure, each.series.show(each.unit)) for each in figures]
    print_table(("measure", "figure"), rows)
