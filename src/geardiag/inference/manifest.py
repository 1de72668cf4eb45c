"""All that a model knows besides its weights."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from .signals import SignalLimits
from .task import Channel, Target, part_names
from .window import Window

FORMAT_VERSION = 5

# The files of a model's folder
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
DETECTOR = "novelty.npz"
HEALTHY_BAND = "healthy_band.npy"
SHAPES = "shapes.npz"
LEARNED_FROM = "learned_from.txt"
SPLITS = "splits.json"
PACKAGE_FILES = (MANIFEST, GRAPH, DETECTOR, HEALTHY_BAND, SHAPES, LEARNED_FROM, SPLITS)
OUT_OF_FOLD = "out of fold "  # Before the names of those arrays, which lie in the detector's file

BiasCorrection = dict[str, list[list[float]]]  # By number: typical estimates, and how far the truth exceeds each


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
    signal_limits: tuple[SignalLimits, ...]  # By channel
    phases: dict[str, float]  # Of a gear's cycle, in words: the second at which each starts
    bias_correction: BiasCorrection  # What trends add to a number's estimates
    advice: dict[str, str]  # By a gear's fault: what to inspect
    look_alikes: dict[str, list[str]]  # By part: those that it was taken for in simulated cycles, or the reverse
    format: int = FORMAT_VERSION

    @property
    def parts(self) -> set[str]:
        return part_names(self.targets)

    @property
    def is_gear(self) -> bool:
        """Whether its targets are a landing gear's, as the simulator names them."""
        return self.regime is not None

    @property
    def band_cycles(self) -> str:
        """What the cycles of its band are: `healthy`, or `training` where it knows no healthy ones."""
        knows_healthy = not self.targets or any(each.healthy_class or not each.is_class for each in self.targets)
        return "healthy" if knows_healthy else "training"

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_bytes(json.dumps(asdict(self), indent=2).encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_json(json.loads((folder / MANIFEST).read_bytes()))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        if fields["format"] > FORMAT_VERSION:
            raise RefusedError(f"The model was made by a newer geardiag (format {fields['format']}).")
        fields["channels"] = tuple(Channel(**channel) for channel in fields["channels"])
        fields["targets"] = tuple(Target.from_json(target) for target in fields["targets"])
        fields["window"] = Window(**fields["window"])
        fields["signal_limits"] = tuple(SignalLimits(**each) for each in fields["signal_limits"])
        return cls(**fields)
