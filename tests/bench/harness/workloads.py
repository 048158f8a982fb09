"""The programs that are profiled. The real ones are the distribution's, on fixed inputs.

| program | does |
|---|---|
| sqlite3 | fills, indexes and joins a table of 350,000 rows in memory |
| zstd | compresses 2 MB of generated words at level 17, on one thread |
| python3 | JSON, regular expressions, sorting and recursion |
| g++ | compiles a file that uses `<regex>` and `<map>`, with -O1 |
"""

import itertools
import os
import random
import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .figures import note
from .place import Command, Missing, compiled, emptied, installed, library, scratch

SQL = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 350000)
insert into t select i, printf('%x', i * 2654435761 % 4294967291) from n;
create index tb on t(b);
select count(*) from t x join t y on x.b = y.b;
select count(*) from (select substr(b, 1, 4), sum(a) from t group by 1);
"""

PYTHON = r"""
import json, re
def leaves(tree):
    return sum(map(leaves, tree)) if isinstance(tree, list) else 1
def grow(depth):
    return [grow(depth - 1), depth, grow(depth - 1)] if depth else 0
rows = [{"id": i, "name": f"row{i * 7919 % 10007}", "tree": grow(i % 6)} for i in range(6000)]
for _ in range(10):
    text = json.dumps(rows)
    rows = sorted(json.loads(text), key=lambda row: (row["name"], leaves(row["tree"])))
    re.sub(r"row(\d+)", lambda match: match[1][::-1], text)
"""

CXX = """
#include <map>
#include <regex>
std::map<std::string, int> count(const std::string &text, const char *pattern)
{
    std::map<std::string, int> counts;
    const std::regex expression(pattern);
    for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
        counts[at->str()]++;
    return counts;
}
"""


@dataclass(frozen=True)
class Program:
    name: str
    arguments: Command

    @property
    def command(self) -> Command:
        return [installed(self.name), *self.arguments]


def manystacks() -> Path:
    return compiled("manystacks", "-fno-omit-frame-pointer")


def written(name: str, text: str) -> Path:
    path = scratch() / name
    path.write_text(text)
    return path


def words(count: int) -> str:
    """Text whose words are as unevenly frequent as those of a language."""
    chance = random.Random(1)
    vocabulary = [
        "".join(chance.choices(string.ascii_lowercase, k=2 + rank % 9)) for rank in range(20000)
    ]
    weights = [1 / (rank + 1) for rank in range(len(vocabulary))]
    return " ".join(chance.choices(vocabulary, weights, k=count))


@cache
def real_programs() -> list[Program]:
    text = written("words", words(350_000))
    candidates = [
        Program("sqlite3", [":memory:", SQL]),
        Program("zstd", ["-q", "-17", "--single-thread", "--no-asyncio", "-c", text]),
        Program("python3", ["-I", written("work.py", PYTHON)]),
        Program("g++", ["-O1", "-c", written("heavy.cc", CXX), "-o", os.devnull]),
    ]
    programs = []
    for program in candidates:
        if program.name in os.environ.get("BENCH_PROGRAMS", program.name).split():
            try:
                installed(program.name)
                programs.append(program)
            except Missing as reason:
                note(f"{reason}, and is left out.")
    return programs


def ceph_osd() -> Program:
    """Formats a new store in a sparse file. It reads no configuration and joins no cluster."""
    alone = "-f --no-mon-config -c /dev/null --keyring /dev/null --log-file /dev/null -i 0"
    store = "--mkfs --osd-objectstore bluestore --bluestore-block-size 1G --admin-socket="
    identity = ["--fsid", "11111111-1111-1111-1111-111111111111"]
    return Program(
        "ceph-osd", [*alone.split(), *store.split(), *identity, "--osd-data", emptied("osd")]
    )


class Lifetime:
    """When one run of a program started and ended, if it is given these variables."""

    numbers = itertools.count()

    def __init__(self, program: Program) -> None:
        self.log = scratch() / f"lifetime.{next(self.numbers)}"
        self.variables = {
            "LD_PRELOAD": str(library("lifetime")),
            "LIFETIME_PROGRAM": program.name,
            "LIFETIME_LOG": str(self.log),
        }

    def reading(self, column: int) -> float:
        return int(self.log.read_text().split()[column]) / 1e9

    @property
    def end(self) -> float:
        return self.reading(1)

    @property
    def seconds(self) -> float:
        return self.end - self.reading(0)

    @property
    def cpu_seconds(self) -> float:
        return self.reading(2)
