"""The model card: what a model is for, how good it is, what it misses, and how to build it again.

It has lists and no tables, because MLflow shows a table's cells with no space between them.
"""

import platform
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from geardiag.files import sha256
from geardiag.inference.manifest import DETECTOR, GRAPH, SPLITS
from geardiag.models.candidate import Record
from geardiag.reports.overview.common import Overview
from geardiag.reports.wording import SET_NAMES, in_unit, markdown_list, markdown_text, with_interval
from geardiag.settings import layout
from geardiag.tracking.lineage import COMMIT, DIRTY


def model_card(model: Overview, package: Path) -> str:
    """The card in Markdown. It holds no date or version, so the same model always has the same card."""
    manifest = model.manifest
    opening = [
        f"**{markdown_text(model.title)}** ({markdown_text(manifest.architecture)})",
        markdown_text(" ".join(model.purpose())),
        *(f"**{markdown_text(caveat)}**" for caveat in manifest.caveats),
    ]
    warning = ["Do not rely on its answer for a cycle that it calls unfamiliar."] if manifest.targets else []
    sections = {
        "How good it is": _quality(model),
        "On what data": markdown_list(model.data()),
        "What it misses": markdown_list([*model.misses(), *warning]),
        "In detail": markdown_list(_details(model)),
        "Rebuild": _rebuild(model.record, package, GRAPH if manifest.targets else DETECTOR),
        "Settings": markdown_list(f"{name}: {value}" for name, value in model.record.parameters.items()),
    }
    return "\n\n".join([*opening, *(f"#### {title}\n\n{text}" for title, text in sections.items() if text)]) + "\n"


def _quality(model: Overview) -> str:
    outcomes = [f"{each.name.capitalize()}: {with_interval(each.share)}. {each.meaning}" for each in model.outcomes()]
    paragraphs = [
        markdown_text(" ".join(model.on_recordings())),
        f"On {model.scored_cycles}{', with each count and 95% interval in brackets' if outcomes else ''}:",
        markdown_list([*outcomes, *model.quality()]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _details(model: Overview) -> Iterator[str]:
    """A line for each number, for each class that is learned, and for each other set of cycles."""
    final = model.scores.final
    for target in model.numbers:
        scores = final.numbers[target.name]
        line = f"{target.name}, tested from {model.sizes_tested(target.name)}: "
        line += f"off by {in_unit(scores.error_in_unit, scores.unit)} on average."
        if scores.found_faults and scores.found_faults.count and scores.undetermined_faults and scores.missed_faults:
            line += (
                f" Past its limit of {target.limit:g}, it finds {with_interval(scores.found_faults)}, "
                f"leaves {scores.undetermined_faults.hits:,} with no verdict and misses {scores.missed_faults.hits:,}."
            )
        yield line
    for target in (each for each in model.classes if not each.parts):
        for name, recall in final.classes[target.name].recall.items():
            tested = f", tested from {model.sizes_tested(name)}" if name in model.faults else ""
            yield f"{target.name} {name}{tested}: right in {with_interval(recall)}."
    for name, each in model.scores.sets.items() if model.manifest.targets else ():
        yield f"{SET_NAMES[name]} cycles: every answer is right in {with_interval(each.accuracy)}."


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
