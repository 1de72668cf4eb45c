"""The page behind `geardiag diagnose --report`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from geardiag.diagnosis import BY_URGENCY, Diagnosis, Outcome, status_of
from geardiag.files import write_text
from geardiag.inference.differences import Difference
from geardiag.inference.model import Model
from geardiag.plant.parameters import Plant
from geardiag.reports.answers import Answer, against_limit, finding, interval_in_words, with_verdict
from geardiag.reports.differences import in_words
from geardiag.reports.figures import grid, shared_legend, time_axis
from geardiag.reports.page import as_png, render_page

MOST_DRAWN = 20
MOST_DRAWN_CALM = 3  # Where no cycle needs attention
MOST_DRAWN_CHANNELS = 6
MOST_WORDED = 4  # Of a cycle's differences
LEADING_SYMPTOMS = 2  # That stand in the table
CALM = ("ok", "known")
HEALTHY, OWN, REPLAY, MARK = "#9fd3a8", "#1c2430", "#2a6fdb", "#fbdcc6"

Replay = dict[str, tuple[np.ndarray, np.ndarray]]  # By channel, its times and values


@dataclass
class _Row:
    title: str
    status: str
    finding: str  # What to do
    facts: list[str] = field(default_factory=list)  # What is past its limit, and what differs most from healthy
    details: list[str] = field(default_factory=list)  # The other differences, and the notes
    urgency: float = 0  # Among those of its status
    diagnosis: Diagnosis | None = None  # Kept only while it may yet be drawn
    png: bytes | None = None
    replayed: bool = False

    @property
    def rank(self) -> tuple[int, float]:
        return BY_URGENCY.index(self.status), -self.urgency


@dataclass
class DiagnosisPage:
    """Lists every file and cycle, most urgent first, and draws the first few cycles."""

    path: Path
    model: Model
    label: str
    plant: Plant | None
    _rows: list[_Row] = field(default_factory=list)
    _drawn: list[_Row] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        if not isinstance(outcome, Diagnosis):
            self._rows.append(_Row(outcome.title, status_of(outcome), outcome.message))
            return
        row = _Row(outcome.title, status_of(outcome), finding(outcome.answer, self.model.manifest), diagnosis=outcome)
        if row.status in CALM:
            row.facts = outcome.answer["notes"]
        else:
            row.urgency, limits = self._against_limits(outcome.answer)
            symptoms = self._symptoms(outcome)
            row.facts = limits + symptoms[:LEADING_SYMPTOMS]
            row.details = [each for each in symptoms + outcome.answer["notes"] if each not in row.facts]
        self._rows.append(row)
        self._drawn = sorted([*self._drawn, row], key=lambda each: each.rank)
        if len(self._drawn) > MOST_DRAWN:
            self._drawn.pop().diagnosis = None

    def write(self) -> None:
        for row in [row for row in self._drawn if row.status not in CALM] or self._drawn[:MOST_DRAWN_CALM]:
            assert row.diagnosis
            signals = self.model.check_signals(row.diagnosis.read.signals).signals
            differences = [] if row.status in CALM else self.model.differences(signals)
            marked = [each for each in differences if each.channel < len(signals)]  # Its length has no chart.
            replay = self._replay(row.diagnosis.answer)
            row.png, row.replayed = as_png(_draw(self.model, signals, marked, replay)), bool(replay)
        rows = sorted(self._rows, key=lambda row: row.rank)
        values = {"label": self.label, "manifest": self.model.manifest, "rows": rows, "interval": interval_in_words}
        write_text(self.path, render_page("diagnosis.html", counts=Counter(row.status for row in rows), **values))

    def _against_limits(self, result: Answer) -> tuple[float, list[str]]:
        """How urgent a cycle is among those of its status, and a sentence for each number that gave it that status."""
        if result["unfamiliar"]:
            return result["anomaly_score"], []
        manifest, excesses, sentences = self.model.manifest, [0.0], []
        numbers = with_verdict(result["status"], result, manifest.targets)
        for target in sorted(numbers, key=lambda each: each.name not in manifest.parts):
            value, interval = (result["targets"][target.name][key] for key in ("value", "interval"))
            is_settled = result["status"] != "undetermined"
            doubt = "" if is_settled else f", but may be anything from {interval_in_words(*interval)}"
            if result["targets"][target.name].get("completed", True):
                sentences.append(f"{against_limit(target, value)}{doubt}.")
            excesses.append(target.to_wear(value) - target.to_wear(target.limit))
        return max(excesses), sentences

    def _symptoms(self, diagnosis: Diagnosis) -> list[str]:
        """What its signals show: each check that they fail, then how they differ from healthy ones."""
        signals = diagnosis.read.signals
        differences = self.model.differences(signals)[:MOST_WORDED]
        return [*self.model.check_signals(signals).problems, *(in_words(self.model, each) for each in differences)]

    def _replay(self, result: Answer) -> Replay:
        """The nominal gear with the estimated magnitudes, if those are the plant's faults and can be relied on."""
        manifest, plant = self.model.manifest, self.plant
        if plant is None or result["unfamiliar"] or not manifest.parts or not manifest.parts <= set(plant.faults):
            return {}
        if plant.rate != manifest.rate or not set(manifest.channels) <= set(plant.channels):
            return {}  # The model is of another gear than the project at hand.
        from geardiag.plant.simulation import simulate_cycle  # Numba is slow to import.

        cycle = simulate_cycle(plant, {name: result["targets"][name]["value"] for name in manifest.parts})
        return {each.name: (plant.times, values) for each, values in zip(plant.channels, cycle.signals, strict=True)}


def _draw(model: Model, signals: np.ndarray, marked: Sequence[Difference], replay: Replay) -> Figure:
    manifest, (low, _, high) = model.manifest, model.healthy_band
    shown = list(dict.fromkeys([*(each.channel for each in marked), *range(len(signals))]))[:MOST_DRAWN_CHANNELS]
    figure, axes = grid(len(shown), 1 if len(shown) <= 4 else 2, (10, 1.5) if len(shown) <= 4 else (5, 1.7), True)
    time, time_label = time_axis(max(signals.shape[1], low.shape[1]), manifest.rate)
    for panel, c in zip(axes, sorted(shown), strict=True):
        channel, band_label = manifest.channels[c], f"nine in ten {manifest.band_cycles} cycles"
        panel.fill_between(time[: low.shape[1]], low[c], high[c], color=HEALTHY, linewidth=0, label=band_label)
        panel.plot(time[: signals.shape[1]], signals[c], color=OWN, linewidth=0.7, label="this cycle")
        if replay:
            panel.plot(*replay[channel.name], color=REPLAY, linewidth=1, label="simulated with the estimated sizes")
        if marked:
            panel.fill_between([], [], color=MARK, label="differs")
        for each in (each for each in marked if each.channel == c):
            panel.axvspan(time[each.start], time[each.stop - 1], color=MARK, linewidth=0, zorder=0)
        for start in list(manifest.phases.values())[1:]:
            panel.axvline(start, color="0.75", linewidth=0.6, zorder=0)
        panel.set(ylabel=channel.label.replace(" [", "\n["), xlim=(0, time[-1]))
    for name, start in manifest.phases.items():
        short = name.removeprefix("during ").replace("when the gear should be", "gear")
        if start:
            axes[0].annotate(f" {short}", (start, 1), xycoords=("data", "axes fraction"), va="bottom", color="0.4")
    axes[-1].set(xlabel=time_label)
    shared_legend(figure, axes[0])
    return figure
