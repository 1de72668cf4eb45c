"""The model card: what a model is, how well it does, where it stops, and how to build it again."""

import hashlib
import platform
from pathlib import Path, PurePosixPath

from geardiag.evaluation.scores import Score
from geardiag.inference.manifest import GRAPH, Manifest
from geardiag.reports.wording import SET_NAMES, markdown_table, markdown_text, with_interval
from geardiag.tracking.lineage import COMMIT, DIRTY
from geardiag.training.candidate import Candidate


def model_card(candidate: Candidate, package: Path, scores: Score, split_method: str) -> str:
    manifest = Manifest.load(package)
    sections = {
        "Limits": "\n".join(f"- {markdown_text(limit)}" for limit in _limits(manifest)),
        "Scores": _scores(scores),
        "Rebuild": _rebuild(candidate, package),
        "Data and settings": f"Split {split_method}.\n\n"
        + markdown_text(", ".join(f"{name} {value}" for name, value in candidate.parameters.items())),
    }
    body = "\n\n".join(f"#### {title}\n\n{text}" for title, text in sections.items())
    targets = markdown_text(", ".join(target.name for target in manifest.targets))
    return f"**{manifest.architecture}** for {targets}\n\n{body}\n"


def _limits(manifest: Manifest) -> list[str]:
    channels = ", ".join(channel.label for channel in manifest.channels)
    rate = f" at {manifest.rate:g} Hz" if manifest.rate else ""
    return [
        *manifest.caveats,
        f"It needs {channels}, with {manifest.window.shortest:,} to {manifest.window.longest:,} samples{rate}.",
        "Do not rely on its answer for a cycle that it calls unfamiliar.",
    ]


def _scores(scores: Score) -> str:
    rows: list[list[object]] = [
        [title, target, with_interval(result["accuracy"])]
        for name, title in SET_NAMES.items()
        for target, result in scores.get(name, {"targets": {}})["targets"].items()
    ]
    return markdown_table(["Cycles", "Target", "Accuracy (count; 95% interval)"], rows)


def _rebuild(candidate: Candidate, package: Path) -> str:
    tags, folder = candidate.tags, PurePosixPath(candidate.tags["pipeline"]).parent
    dirty = "had uncommitted changes, which a rebuild lacks unless they were to params.yaml"
    digest = hashlib.sha256((package / GRAPH).read_bytes()).hexdigest()
    return (
        f"Built by geardiag {tags['geardiag.version']} on {platform.machine()} from commit `{tags[COMMIT]}`. "
        f"The tree {dirty if tags[DIRTY] == 'true' else 'was clean'}.\n\n"
        "1. In a fresh clone, check out that commit and install.\n"
        f"2. Copy the params.yaml that `geardiag export` writes beside this card over `{folder / 'params.yaml'}`.\n"
        f"3. Run `dvc repro {tags['pipeline']}`.\n\n"
        "On the same hardware and number of threads, "
        f"`{folder / package.as_posix() / GRAPH}` then has the SHA-256 `{digest}`."
    )
