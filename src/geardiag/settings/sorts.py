"""The sort of a project, which says what each set of its cycles is for."""

from dataclasses import dataclass, replace
from pathlib import Path

from geardiag.settings import layout


@dataclass(frozen=True)
class Sort:
    """`Params.sort` gives a project's. Every model trains on the training split, and is scored on the test split."""

    name: str
    # Scarce cycles come in groups, and are all put to use. Models learn from the validation split too, and are
    # calibrated and selected by their answers out of fold. Otherwise the validation split selects them.
    has_scarce_cycles: bool
    has_labels: bool = True
    fits_plant: bool = False  # Its gear's own recordings then widen the screen, and are scored on.
    calibration: Path | None = None  # Cycles that calibrate the predictor and the detector
    held_out: Path | None = None  # Cycles that give the final score, in place of the test split
    noise_free: Path | None = None  # Cycles to which noise is added, in place of the test split
    unseen: Path | None = None  # Faults that no model learns


SIMULATED = Sort(
    "simulated",
    has_scarce_cycles=False,
    calibration=layout.CALIBRATION,
    held_out=layout.HELD_OUT,
    noise_free=layout.NOISELESS,
    unseen=layout.UNSEEN,
)
OWN_GEAR = replace(SIMULATED, name="own_gear", fits_plant=True)
LABELLED = Sort("labelled", has_scarce_cycles=True)
HEALTHY_ONLY = replace(LABELLED, name="healthy_only", has_labels=False)
