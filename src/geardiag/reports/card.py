"""The model card: what a model is, how well it does, where it stops, and how to build it again."""

import platform
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from geardiag.evaluation.results import ModelScores, Results
from geardiag.files import sha256
from geardiag.inference.manifest import GRAPH, NOVELTY, SPLITS, Manifest
from geardiag.models.candidate import Candidate, Record
from geardiag.reports.wording import (
    SET_NAMES,
    in_unit,
    markdown_table,
    markdown_text,
    on_healthy,
    on_recordings,
    with_interval,
)
from geardiag.settings import layout
from geardiag.tracking.lineage import COMMIT, DIRTY


def model_card(candidate: Candidate, package: Path, results: Results) -> str:
    manifest, record = Manifest.load(package), candidate.record
    sections = {
        "Limits": "\n".join(f"- {markdown_text(limit)}" for limit in _limits(manifest)),
        "Scores": "\n\n".join(_score_tables(results.models[candidate.name])),
        "Rebuild": _rebuild(record, package, GRAPH if manifest.targets else NOVELTY),
        "Data and settings": f"Split {results.split}.\n\n"
        + markdown_text(", ".join(f"{name} {value}" for name, value in record.parameters.items())),
    }
    body = "\n\n".join(f"#### {title}\n\n{text}" for title, text in sections.items())
    targets = markdown_text(", ".join(target.name for target in manifest.targets)) or "departures from healthy cycles"
    return f"**{markdown_text(manifest.architecture)}** for {targets}\n\n{body}\n"


def _limits(manifest: Manifest) -> list[str]:
    channels = ", ".join(channel.label for channel in manifest.channels)
    rate = f" at {manifest.rate:g} Hz" if manifest.rate else ""
    return [
        *manifest.caveats,
        *(
            f"It learned {target.name} from {target.span_in_words}, and gives no estimate beyond that."
            + (f" It has seen no cycle past the limit of {target.limit:g}." if target.saw_no_fault else "")
            for target in manifest.targets
            if target.open_ended
        ),
        f"It needs {channels}, with {manifest.window.shortest:,} to {manifest.window.longest:,} samples{rate}.",
        "Do not rely on its answer for a cycle that it calls unfamiliar."
        if manifest.targets
        else "It has seen no fault. An unfamiliar cycle may be a fault, or only a new way of running.",
    ]


def _score_tables(scores: ModelScores) -> Iterator[str]:
    if scores.recorded:
        yield f"{on_recordings(scores.recorded)} The tables are of simulated cycles."
    sets = {SET_NAMES[name]: each for name, each in scores.sets.items()}
    if not scores.final.targets:
        yield on_healthy(scores.status.unfamiliar)
    if scores.final.classes:
        rows = [[title, name, with_interval(t.accuracy)] for title in sets for name, t in sets[title].classes.items()]
        yield markdown_table(["Cycles", "Target", "Accuracy (count; 95% interval)"], rows)
    if scores.final.numbers:
        rows = [
            [title, name, in_unit(t.error_in_unit, t.unit), *map(with_interval, (t.undetermined, t.found_faults))]
            for title in sets
            for name, t in sets[title].numbers.items()
        ]
        yield markdown_table(["Cycles", "Target", "Mean error", "Undetermined", "Faults called fault"], rows)


def _rebuild(record: Record, package: Path, learned: str) -> str:
    tags, folder = record.tags, PurePosixPath(record.tags["pipeline"]).parent
    dirty = "had uncommitted changes, which a rebuild lacks unless they were to params.yaml"
    steps = [
        "In a fresh clone, check out that commit and install.",
        f"Copy the params.yaml that `geardiag export` writes beside this card over `{folder / 'params.yaml'}`.",
        f"Run `dvc repro {tags['pipeline']}`.",
    ]
    if (package / SPLITS).exists():
        steps[2:2] = [
            "See that its `recordings.labels` leads to the recordings. Any that were added since are left out.",
            f"Copy `{SPLITS}` to `{folder / layout.SPLITS.as_posix()}`.",
        ]
    return (
        f"Built by geardiag {tags['geardiag.version']} on {platform.machine()} from commit `{tags[COMMIT]}`. "
        f"The tree {dirty if tags[DIRTY] == 'true' else 'was clean'}.\n\n"
        + "".join(f"{number}. {step}\n" for number, step in enumerate(steps, start=1))
        + "\nOn the same hardware and number of threads, "
        f"`{folder / package.as_posix() / learned}` then has the SHA-256 `{sha256(package / learned)}`."
    )
