"""The page that shows a fitted plant over its recordings."""

import numpy as np
from matplotlib.figure import Figure

from geardiag.files import write_text
from geardiag.fitting.fit import Fit
from geardiag.fitting.summary import FitSummary
from geardiag.plant.commands import strokes_of
from geardiag.reports.circuit import circuit
from geardiag.reports.figures import shared_legend
from geardiag.reports.page import as_png, render_page
from geardiag.settings.layout import FIT_OVERLAY, FIT_PAGE

CLOSE_UP = 0.15  # Of a stroke's time, from each command
STYLE = {"recording": "#1c2430", "others": "#c3cad3", "plant": "#e8590c"}


def write_fit_page(fit: Fit, summary: FitSummary) -> None:
    FIT_OVERLAY.write_bytes(png := as_png(overlay(fit)))
    drawing = as_png(circuit(fit.problem.schematic))
    write_text(FIT_PAGE, render_page("fit.html", fit=summary, overlay=png, circuit=drawing))


def overlay(fit: Fit) -> Figure:
    """The cycle that the plant fits neither best nor worst, whole and at the start of each stroke, over the others."""
    n = int(np.argsort([np.abs(errors).mean() for errors in fit.errors])[len(fit.errors) // 2])
    recording, values = fit.problem.cycles[n].recording, fit.values[n]
    time, seconds = recording.times, fit.problem.stroke_seconds
    views = {recording.name: (0.0, time[-1])} | {
        f"start of the {stroke.name}": (values[stroke.start] - seconds / 50, values[stroke.start] + CLOSE_UP * seconds)
        for stroke in strokes_of(values)
    }
    channels = fit.problem.schematic.sensors
    figure = Figure((11, 1.9 * len(channels) + 0.5))
    widths = [3] + [1] * (len(views) - 1)
    panels = figure.subplots(len(channels), len(views), sharex="col", squeeze=False, width_ratios=widths)
    for c, row in enumerate(panels):
        for other in (cycle.recording for cycle in fit.problem.cycles):
            (line,) = row[0].plot(other.times, other.smooth[c], STYLE["others"], lw=0.6)
        line.set_label("the other recordings")
        for panel, (start, end) in zip(row, views.values(), strict=True):
            shown = (time >= start) & (time <= end)
            panel.plot(time[shown], recording.signals[c, shown], STYLE["recording"], lw=0.5, label="this recording")
            panel.plot(
                time[shown], (recording.signals - fit.errors[n])[c, shown], STYLE["plant"], lw=1, label="the plant"
            )
        row[0].set(ylabel=f"{channels[c].name} [{channels[c].unit}]")
    for top, bottom, title in zip(panels[0], panels[-1], views, strict=True):
        top.set(title=title)
        bottom.set(xlabel="time [s]")
    shared_legend(figure, panels[0, 0])
    return figure
