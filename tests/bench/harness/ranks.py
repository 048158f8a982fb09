"""Reports on 1,000 ranks, and their merge.

Four ranks of manystacks.c are recorded for a second each at the default period, under Slurm's
variables, and each is copied 250 times under other rank numbers. Every command is timed whole, with
its peak resident memory. The merged experiment must give the same figures across ranks.
"""

import json
import shutil
from pathlib import Path

from .figures import interleave, note, print_table
from .large_profile import megabytes_of, seconds_of
from .place import ANALYZER, COLLECT, Failure, Usage, emptied, kept, run, usage_of
from .tools import analyzer_json
from .workloads import manystacks

RECORDED = 4
RANKS = 1000


def record_and_copy(folder: Path) -> None:
    experiment = folder / "run.er"
    for rank in range(RECORDED):
        task = {"STEP_ID": 0, "PROCID": rank, "STEP_NUM_TASKS": RANKS}
        variables = {f"SLURM_{name}": str(value) for name, value in task.items()}
        run([COLLECT, "-o", experiment, manystacks(), "1"], variables)
    for path in list(experiment.glob("runs/*.rank")):
        facts = json.loads(path.read_text())
        files = [path.with_suffix(".json"), *experiment.glob(f"streams/{path.stem}.*")]
        for rank in range(facts["rank"] + RECORDED, RANKS, RECORDED):
            name = f"copy-{rank}"
            path.with_stem(name).write_text(json.dumps({**facts, "rank": rank}))
            for file in files:
                shutil.copy(file, file.with_name(file.name.replace(path.stem, name)))


def megabytes_outside_archive(experiment: Path) -> float:
    files = [*experiment.glob("streams/*"), *experiment.glob("tree")]
    return sum(file.stat().st_size for file in files) / 1e6


def ranks() -> None:
    """a thousand ranks"""
    whole = kept(f"{manystacks().parent.name}-{RANKS}-ranks", record_and_copy) / "run.er"
    merged = emptied("merged") / "all.er"
    run([ANALYZER, "-merge", merged, whole])
    if analyzer_json(merged, "imbalance") != analyzer_json(whole, "imbalance"):
        raise Failure("the merged experiment has other figures across ranks")
    overview = analyzer_json(whole, "overview")
    note(
        f"{overview['ranks']:,} ranks have {overview['samples']:,} samples, in "
        f"{megabytes_outside_archive(whole):.0f} MB; merged, in "
        f"{megabytes_outside_archive(merged):.0f} MB."
    )

    def measure(variant: tuple[str, Path]) -> Usage:
        command, experiment = variant
        output = [emptied("output") / "out.er"] if command == "-merge" else []
        return usage_of([ANALYZER, command, *output, experiment])

    commands = ("-functions", "-imbalance", "-merge")
    runs = interleave([(each, path) for path in (whole, merged) for each in commands], measure, 3)
    rows = [
        (f"`{command}`", "merged" if path == merged else "as recorded")
        + (seconds_of(usages).show(" s"), megabytes_of(usages).show(" MB"))
        for (command, path), usages in runs.items()
    ]
    print_table(("analyzer", "experiment", "time", "peak memory"), rows)
