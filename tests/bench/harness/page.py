"""The exported page of a g++ build, in headless Chromium without a GPU.

page: g++ -O2 builds files that use `<regex>`, `<map>` and `<variant>`, sampled every 100 µs; more
files are added until `-folded` has 100,000 lines. Each round starts a new browser. Opening lasts
from the start of the navigation until the frame after the flame graph is drawn. Each other step
lasts from the time stamp of a real mouse or key event until the frame after it was handled. A
round zooms into ten boxes in each direction, and out again, and its slowest zoom counts.
"""

import json
import sys
from pathlib import Path

from .figures import Series, note, print_table, repeats
from .place import ANALYZER, COLLECT, SOURCES, Command, Failure, installed, kept, run, scratch
from .workloads import CXX

FEWEST_STACKS = 100_000

TEMPLATES = """
#include <algorithm>
#include <unordered_map>
#include <variant>
template <int N> struct Key { int value; };
template <int N> int tally(std::vector<std::variant<Key<N>, std::string, double>> &items)
{
    std::unordered_map<std::size_t, std::map<int, Key<N>>> seen;
    std::stable_sort(items.begin(), items.end(),
                     [](auto &a, auto &b) { return a.index() < b.index(); });
    for (auto &item : items)
        seen[item.index()][std::visit([](auto &each) { return int(sizeof each); }, item)] = {N};
    return int(seen.size());
}
"""


def record_build(folder: Path) -> None:
    for count in (3, 6, 12, 24):
        files = [folder / f"part{number}.cc" for number in range(count)]
        for number, file in enumerate(files):
            uses = "".join(f"auto use{n} = tally<{n}>;\n" for n in range(number % 4 * 4 + 1))
            file.write_text(CXX + TEMPLATES + uses)
        build: Command = [installed("g++"), "-std=c++17", "-O2", "-g", "-c", *files]
        run([COLLECT, "-p", "100u", "-O", folder / "build.er", *build])
        lines = run(["sh", "-c", '"$0" -folded "$1" | wc -l', ANALYZER, folder / "build.er"]).output
        (folder / "stacks").write_text(lines)
        if int(lines) >= FEWEST_STACKS:
            return
    raise Failure(f"the build has under {FEWEST_STACKS:,} distinct stacks")


def page() -> None:
    """the page of a g++ build with 100,000 distinct stacks"""
    installed("chromium")
    folder = kept("g++-build", record_build)
    file = scratch() / "build.html"
    file.unlink(missing_ok=True)
    export = run([ANALYZER, "-export", "html", file, folder / "build.er"])
    note(
        f"{int((folder / 'stacks').read_text()):,} distinct stacks; the page has "
        f"{file.stat().st_size / 1e6:.1f} MB, and took {export.seconds:.1f} s to write."
    )
    timer = [sys.executable, "-B", str(SOURCES.parent / "e2e/page_timing.py"), str(file)]
    rounds = [json.loads(run(timer).output) for _ in repeats(5)]
    times = {step: Series(each[step] for each in rounds) for step in rounds[0]}
    print_table(("step", "time"), [(step, series.show(" ms")) for step, series in times.items()])
