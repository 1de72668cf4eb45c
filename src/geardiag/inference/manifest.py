"""All that a model knows besides its weights."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from .signals import Usual
from .task import Channel, Target, part_names
from .window import Window

FORMAT_VERSION = 4

# The files of a model's folder
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
NOVELTY = "novelty.npz"
HEALTHY_BAND = "healthy_band.npy"
SHAPES = "shapes.npz"
LEARNED_FROM = "learned_from.txt"
SPLITS = "splits.json"
OUT_OF_FOLD = "out_of_fold.npz"
PACKAGE_FILES = (MANIFEST, GRAPH, NOVELTY, HEALTHY_BAND, SHAPES, LEARNED_FROM, SPLITS, OUT_OF_FOLD)

Shortfalls = dict[str, list[list[float]]]  # By number: typical estimates, and how far the truth exceeds each


class RefusedError(ValueError):
    """A cycle that cannot be judged, or a model that cannot be read. The message gives the cause."""


@dataclass(frozen=True)
class Manifest:
    architecture: str
    channels: tuple[Channel, ...]
    reading: dict[str, Any]  # The settings with which its recordings were read, such as `rename`
    rate: float | None
    window: Window
    targets: tuple[Target, ...]
    calibration: dict[str, float]
    regime: str | None  # None for a model of recordings
    caveats: list[str]
    usual: tuple[Usual, ...] = ()  # By channel. Models of format 1 have none, and check nothing.
    segments: int | None = None  # Before format 3: of the statistics that the graph reads, if not the signals
    phases: dict[str, float] = field(
        default_factory=dict
    )  # Of a gear's cycle, in words: the second at which each starts
    shortfalls: Shortfalls = field(default_factory=dict)  # What trends add to a number's estimates
    format: int = FORMAT_VERSION

    @property
    def parts(self) -> set[str]:
        return part_names(self.targets)

    @property
    def band_cycles(self) -> str:
        """What the cycles of its band are: `healthy`, or `training` where it knows no healthy ones."""
        knows_healthy = not self.targets or any(each.healthy_class or not each.is_class for each in self.targets)
        return "healthy" if knows_healthy else "training"

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_bytes(json.dumps(asdict(self), indent=2).encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise RefusedError(f"The model was made by a newer geardiag (format {fields['format']}).")
        fields["channels"] = tuple(Channel(**channel) for channel in fields["channels"])
        fields["targets"] = tuple(Target.from_json(target) for target in fields["targets"])
        fields["window"] = Window(**fields["window"])
        fields["usual"] = tuple(Usual(**each) for each in fields.get("usual", ()))
        if "rename" in fields:  # Before format 4
            fields["reading"] = {"rename": fields.pop("rename")}
        return cls(**fields)
