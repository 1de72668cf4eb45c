"""A drawing of a gear's plumbing, for its owner to hold against the manual."""

import textwrap
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geardiag.plant.parts.kind import InlinePart, Part
from geardiag.plant.plumbing import TANK
from geardiag.plant.schematic import Schematic

COLUMN, ROW = 2.0, 1.05  # Inches
MOST_VALUES, LINE_WIDTH = 4, 30  # Of a part; characters
COLOURS = {"inline": "#f2f5f8", "other": "#dbe8fb", "junction": "#ffffff", "tank": "#e6e9ee"}
INK, SENSOR, PORT = "#1c2430", "#b3261e", "#2a6fdb"
CLEAR = {"facecolor": "white", "linewidth": 0, "pad": 0.5}


class Pipe(NamedTuple):
    """From one thing to the next along a chain, with the port at each end where it needs naming."""

    start: str
    end: str
    start_port: str
    end_port: str


def circuit(schematic: Schematic) -> Figure:
    """The oil runs down the page from the first chain's start. Each way back to the tank ends in one of its own."""
    pipes = list(_pipes(schematic))
    places = _layout(pipes)
    width, height = (max(place[n] for place in places.values()) + 1 for n in (0, 1))
    figure = Figure((COLUMN * width, ROW * height))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    axes.axis("off")
    boxes = {name: _draw_box(axes, schematic, name, place) for name, place in places.items()}
    for pipe in pipes:
        start, end = places[pipe.start], places[pipe.end]
        arrow = {"arrowstyle": "-|>", "color": INK, "patchA": boxes[pipe.start], "patchB": boxes[pipe.end]}
        axes.annotate("", end, start, arrowprops=arrow | {"linewidth": 1}, zorder=4)
        for port, share in ((pipe.start_port, 0.55), (pipe.end_port, 0.4)):
            x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
            axes.text(x, y, port, fontsize=8, color=PORT, ha="center", va="center", zorder=5, bbox=CLEAR)
    return figure


def _pipes(schematic: Schematic) -> Iterator[Pipe]:
    tanks = count()
    for chain in schematic.plumbing.chains:
        ends = [(f"{TANK} {next(tanks)}", "") if word == TANK else word.partition(".")[::2] for word in chain]
        for (start, start_port), (end, end_port) in pairwise(ends):
            yield Pipe(start, end, start_port, end_port)


def _layout(pipes: list[Pipe]) -> dict[str, tuple[float, float]]:
    """Each thing's column and row: a tree by the fewest pipes from the start, with each parent over its children."""
    beside: dict[str, list[str]] = {}
    for pipe in pipes:
        beside.setdefault(pipe.start, []).append(pipe.end)
        beside.setdefault(pipe.end, []).append(pipe.start)
    rows, children, columns, leaves = dict[str, int](), dict[str, list[str]](), dict[str, float](), count()

    def place(name: str) -> float:
        below = [place(child) for child in children[name]]
        columns[name] = (below[0] + below[-1]) / 2 if below else next(leaves)
        return columns[name]

    for root in (name for name in beside if name not in rows):
        rows[root], reached = 0, [root]
        for name in reached:
            children[name] = [other for other in dict.fromkeys(beside[name]) if other not in rows]
            children[name].sort(key=lambda child: any(other != name and other in rows for other in beside[child]))
            rows |= dict.fromkeys(children[name], rows[name] + 1)
            reached += children[name]
        place(root)
    for name in rows:  # What two branches share, as a cylinder, comes last in one, and lies between them if it can.
        above = [columns[other] for other in beside[name] if rows[other] == rows[name] - 1]
        middle = sum(above) / max(len(above), 1)
        is_clear = all(
            abs(columns[other] - middle) >= 1 for other in rows if rows[other] == rows[name] and other != name
        )
        if len(above) > 1 and is_clear:
            columns[name] = middle
    return {name: (columns[name], rows[name]) for name in rows}


def _draw_box(axes: Axes, schematic: Schematic, name: str, place: tuple[float, float]) -> object:
    part, at = schematic.parts.get(name), schematic.plumbing.at
    if name.startswith(f"{TANK} "):
        text, colour = TANK, COLOURS["tank"]
    elif part is None or name in at:
        text, colour = name, COLOURS["junction"]
    else:
        text = "\n".join([name, *textwrap.wrap(", ".join(_facts(schematic, part)), LINE_WIDTH)])
        colour = COLOURS["inline" if isinstance(part, InlinePart) else "other"]
    sensors = [each.name for each in schematic.sensors if any(p.partition(".")[0] == name for p in each.places)]
    box = {"boxstyle": "round,pad=0.3", "facecolor": colour, "edgecolor": SENSOR if sensors else "#8a94a3"}
    text = "\n".join([text, *(f"sensor: {sensor}" for sensor in sensors)])
    label = axes.text(*place, text, ha="center", va="center", fontsize=7.5, color=INK, bbox=box, parse_math=False)
    return label.get_bbox_patch()


def _facts(schematic: Schematic, part: Part) -> list[str]:
    """Its type, its settings, and the first of its drawn values."""
    facts = [part.kind.replace("_", " ")] if part.kind not in part.name else []
    facts += [f"{key}: {text}".replace("_by", " by").replace(" ", "\N{NBSP}") for key, text in part.texts.items()]
    named = schematic.drawn.keys() - schematic.fixed
    values = [
        f"{key.replace('_', ' ')} {parameter.quantity.written(schematic.drawn[name], 4)}".replace(" ", "\N{NBSP}")
        for key, parameter in part.parameters.items()
        if (name := f"{part.name}.{key}") in named
    ]
    return facts + values[:MOST_VALUES]
