"""The page behind `geardiag trend --report`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from geardiag.files import write_text
from geardiag.fleet.trends import Trend
from geardiag.fleet.units import UNJUDGED, Unit
from geardiag.readers.batch import BadFile, SkippedFile
from geardiag.reports import forecasts
from geardiag.reports.answers import interval_in_words
from geardiag.reports.figures import grid
from geardiag.reports.page import as_png, render_page

MOST_DRAWN = 40  # Units
MOST_SIZES = 12  # Of a unit
ESTIMATE, LIMIT, FORECAST, BAND, REPAIR = "#1c2430", "#b3261e", "#2a6fdb", "#c9dbf7", "#2e8540"
UNSEEN = "#6b3fa0"


def write_fleet_page(path: Path, units: Sequence[Unit], unjudged: Sequence[BadFile | SkippedFile], label: str) -> None:
    """Write the page that lists the units in their order, and draws the first `MOST_DRAWN`."""
    values = {
        "label": label,
        "manifest": units[0].manifest,
        "units": units,
        "unjudged": unjudged,
        "counts": Counter(unit.status for unit in units),
        "texts": {name: text.format(ahead=units[0].trends[0].warn_ahead) for name, text in forecasts.MEANINGS.items()},
        "pictures": [as_png(_draw(unit)) for unit in units[:MOST_DRAWN]],
        "words": forecasts,
        "interval": interval_in_words,
    }
    write_text(path, render_page("fleet.html", **values))


def _draw(unit: Unit) -> Figure:
    trends = unit.trends[:MOST_SIZES]
    figure, axes = grid(len(trends), 4, (2.6, 1.9) if len(trends) > 2 else (8 / len(trends), 2.6))
    for panel, trend in zip(axes, trends, strict=True):
        _draw_course(panel, trend)
    marks: list[Artist] = [
        Line2D([], [], color=ESTIMATE, marker=".", linestyle="", label="each cycle's estimate"),
        Line2D([], [], color=LIMIT, linestyle="--", label="limit"),
    ]
    if any(trend.is_wearing for trend in trends):
        marks += [Line2D([], [], color=FORECAST, label="forecast"), Patch(color=BAND, label="its 90% band")]
    if any(trend.repairs for trend in trends):
        marks.append(Line2D([], [], color=REPAIR, label="repair"))
    no_sizes = {
        (LIMIT, "stall or named fault"): [*unit.stalls, *(each for own in unit.class_faults.values() for each in own)],
        (UNSEEN, "not judged"): [entry for entry in unit.history.entries if entry.status in UNJUDGED],
    }
    for (colour, label), entries in no_sizes.items():
        if entries:
            marks.append(Line2D([], [], color=colour, marker="x", linestyle="", label=label))
            for panel in axes:
                ages, along_top = [entry.age for entry in entries], panel.get_xaxis_transform()
                panel.plot(ages, [0.96] * len(ages), "x", color=colour, markersize=4, transform=along_top)
    figure.legend(handles=marks, loc="outside upper left", ncols=len(marks))
    return figure


def _draw_course(panel: Axes, trend: Trend) -> None:
    target, (ages, wear, _) = trend.target, trend.estimates
    wear = trend.corrected(wear)
    shown = [*wear[~np.isnan(wear)], target.to_wear(target.best)]
    panel.plot(ages, target.from_wear(wear), ".", color=ESTIMATE, markersize=3)
    if target.limit is not None:
        panel.axhline(target.limit, color=LIMIT, linestyle="--", linewidth=1)
        shown.append(target.to_wear(target.limit))
    for age in trend.repairs:
        panel.axvline(age - 0.5, color=REPAIR, linewidth=1)
    length, ahead = ages[-1] - ages[0] + 1, 0.0
    if trend.forecast:
        cycles, (low, middle, high) = trend.forecast.band
        left = trend.cycles_to_limit or (0, 0, length / 2)
        ahead = np.clip(1.1 * left[2], 0.15 * length, max(length, min(1.3 * left[1], 3 * length)))
        panel.fill_between(ages[-1] + cycles, target.from_wear(low), target.from_wear(high), color=BAND, linewidth=0)
        panel.plot(ages[-1] + cycles, target.from_wear(middle), color=FORECAST, linewidth=1.2)
    least, most = sorted(target.from_wear(np.array([min(shown), max(shown)])))
    margin = 0.12 * (most - least) or 1
    panel.set(xlim=(ages[0] - 0.03 * length, ages[-1] + ahead + 0.03 * length), ylim=(least - margin, most + margin))
    panel.set_title(target.name, fontsize=9, fontweight="bold" if trend.status != "steady" else "normal", loc="left")
    panel.set(xlabel="cycle", ylabel=target.unit or "")
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
