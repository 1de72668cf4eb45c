"""The page behind `geardiag diagnose --report`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from geardiag.files import write_text
from geardiag.inference.departures import Stretch
from geardiag.inference.explain import driving_stretches
from geardiag.inference.model import Model
from geardiag.plant.parameters import Plant
from geardiag.readers.batch import BadFile, Diagnosis, Outcome
from geardiag.reports.answers import finding
from geardiag.reports.figures import grid, shared_legend, time_axis
from geardiag.reports.page import as_png, render_page

MOST_DRAWN = 20
BY_URGENCY = ("fault", "unfamiliar", "refused", "undetermined", "known", "ok", "skipped")

Replay = dict[str, tuple[np.ndarray, np.ndarray]]  # By channel, its times and values


@dataclass
class DiagnosisPage:
    """Lists every file and cycle, most urgent first, and draws the first `MOST_DRAWN` of the cycles."""

    path: Path
    model: Model
    label: str
    plant: Plant | None
    _rows: list[dict[str, Any]] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        row: dict[str, Any] = {"title": outcome.title, "signals": None}
        if isinstance(outcome, Diagnosis):
            row |= {"status": outcome.answer["status"], "result": outcome.answer}
            row["finding"] = finding(outcome.answer, self.model.manifest.targets)
            if self._counts[row["status"]] < MOST_DRAWN:
                row["signals"] = outcome.read.signals
        else:
            row |= {"status": "refused" if isinstance(outcome, BadFile) else "skipped", "finding": outcome.message}
        self._counts[row["status"]] += 1
        self._rows.append(row)

    @property
    def _is_models_plant(self) -> bool:
        """A model may be of another gear than the project at hand. Its sensors' ranges and rate tell."""
        manifest, plant = self.model.manifest, self.plant
        return plant is not None and plant.rate == manifest.rate and set(manifest.channels) <= set(plant.channels)

    def write(self) -> None:
        rows = sorted(self._rows, key=lambda row: BY_URGENCY.index(row["status"]))
        drawn = [row for row in rows if row["signals"] is not None][:MOST_DRAWN]
        for number, row in enumerate(drawn, start=1):
            judged = self.model.check_signals(row["signals"]).signals
            stretches = driving_stretches(self.model, self.model.frame(judged))
            replay = _replay(row["result"], self.plant) if self._is_models_plant else {}
            row["anchor"], row["replayed"] = f"cycle-{number}", bool(replay)
            row["png"] = as_png(_draw(self.model, judged, stretches, replay))
            row["stretches"] = [self.model.in_words(stretch) for stretch in stretches]
        counts = {status: self._counts[status] for status in BY_URGENCY if self._counts[status]}
        values = {"label": self.label, "manifest": self.model.manifest, "counts": counts, "rows": rows, "cycles": drawn}
        write_text(self.path, render_page("diagnosis.html", **values))


def _replay(result: dict[str, Any], plant: Plant | None) -> Replay:
    """The nominal gear with the estimated magnitudes, if the model estimates the plant's faults."""
    if plant is None or not set(plant.paper_faults) <= set(result["targets"]):
        return {}
    from geardiag.plant.simulation import simulate_cycle  # Numba is slow to import.

    cycle = simulate_cycle(plant, {name: result["targets"][name]["value"] for name in plant.paper_faults})
    return {channel.name: (plant.times, values) for channel, values in zip(plant.channels, cycle.signals, strict=True)}


def _draw(model: Model, signals: np.ndarray, stretches: Sequence[Stretch], replay: Replay) -> Figure:
    channels, (low, _, high) = model.manifest.channels, model.healthy_band
    figure, axes = grid(len(channels), 1 if len(channels) <= 4 else 2, (10 if len(channels) <= 4 else 5, 2))
    time, time_label = time_axis(max(signals.shape[1], low.shape[1]), model.manifest.rate)
    targets = model.manifest.targets
    knows_healthy = not targets or any(target.healthy_class or not target.is_class for target in targets)
    band_label = f"{'healthy' if knows_healthy else 'training'} cycles, 5th to 95th percentile"
    for c, (panel, channel) in enumerate(zip(axes, channels, strict=True)):
        panel.fill_between(time[: low.shape[1]], low[c], high[c], color="#9fd3a8", linewidth=0, label=band_label)
        panel.plot(time[: signals.shape[1]], signals[c], color="#1c2430", linewidth=0.7, label="this cycle")
        if replay:
            panel.plot(*replay[channel.name], color="#2a6fdb", linewidth=1, label="simulator's replay")
        panel.fill_between([], [], color="#f6c2a0", label="drove the answer")
        for stretch in (stretch for stretch in stretches if stretch.channel == c):
            panel.axvspan(time[stretch.start], time[stretch.stop - 1], color="#f6c2a0", linewidth=0, zorder=0)
        panel.set(ylabel=channel.label)
    axes[-1].set(xlabel=time_label)
    shared_legend(figure, axes[0])
    return figure
