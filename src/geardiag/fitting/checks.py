"""Reasons not to trust a fit: mixed-up channels, another machine, a wrong drawing or a faulty cycle."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import chain

import numpy as np
from scipy.ndimage import uniform_filter1d

from geardiag.errors import InputError
from geardiag.fitting.drawings import Drawings
from geardiag.fitting.fit import Fit, Start
from geardiag.fitting.recordings import CHANNELS, DISPLACEMENT, LEFT, RIGHT, SYSTEM
from geardiag.plant.circuit import gear_record
from geardiag.plant.components import disc, edge_area, in_series, with_hose
from geardiag.plant.quantities import DIAGNOSED_FAULTS
from geardiag.plant.selector import EXTENSION, RETRACTION, strokes_of
from geardiag.plant.variation import Fault
from geardiag.readers.names import listed

ANOTHER_MACHINE = "For another kind of machine, leave out --gear: `--healthy` alone watches for any change."
STROKE_SLACK = 0.05
SWAP_GAIN = 0.75  # Swapped channels must cost less than this share.
CORRECT_IT = "Correct gear.toml, or leave the value out to have it fitted."
# Valves and lines add their own loss, so the ratio is below 1. The right side's drop is small, and known less well.
USUAL_FLOW_RATIO, FLOW_RATIOS = 0.9, {"left": (0.62, 1.2), "right": (0.45, 1.5)}
UNLIKELY = 3.0  # Standard deviations of a prior
FAR_OFF, MOSTLY = 0.05, 0.3  # Of a channel's span, and of the time
OUTLIER = 2.0  # Times the median cycle's cost


def check_recordings(start: Start) -> None:
    """Refuse recordings from which no fit can start."""
    recordings = list(start.travels)
    lows = np.median([np.quantile(each.smooth, 0.1, axis=1) for each in recordings], axis=0)
    highs = np.median([np.quantile(each.smooth, 0.9, axis=1) for each in recordings], axis=0)
    steadiest = SYSTEM + int(lows[SYSTEM:].argmax())
    if lows[SYSTEM] < 0.3 * lows[steadiest] and lows[steadiest] > 0.5 * highs[SYSTEM:].max():
        raise InputError(
            f"{CHANNELS[SYSTEM]} falls to the return line's pressure while {CHANNELS[steadiest]} stays high, so "
            f"the two seem swapped. {_how_to_swap(SYSTEM, steadiest)}"
        )
    still = [recording.name for recording, travels in start.travels.items() if not travels]
    if 2 * len(still) > len(recordings):
        raise InputError(
            "The recordings show no stroke of a landing gear: one side of the cylinder under pressure, travel, and a "
            f"stop with that side at the supply's pressure and the other drained. {ANOTHER_MACHINE}"
        )
    if still:
        raise InputError(f"No stroke is completed in {listed(still)}. Keep only healthy, whole cycles among these.")
    stroke, sensors = start.drawings.given.get("cylinder.stroke"), start.sensors
    if stroke and sensors.recorded[DISPLACEMENT] and abs(1e3 * sensors.span[DISPLACEMENT] / stroke - 1) > STROKE_SLACK:
        raise InputError(
            f"cylinder.stroke is given as {stroke:g} mm, but the displacement travels "
            f"{1e3 * sensors.span[DISPLACEMENT]:.3g} mm. Correct the drawings or the channel's unit."
        )


def check_fit(start: Start, fit: Fit) -> None:
    """Refuse a fit that is of no use, with the likeliest reason. Each of these can pass for those after it."""
    for problem in chain(_swapped(start), _wrong_drawings(fit, start.drawings), _not_followed(fit)):
        raise InputError(problem)


def check_cycles(fit: Fit, faults: Mapping[str, Fault], held_out: Collection[str]) -> list[str]:
    """Refuse each fitted cycle that looks odd, and return a sentence for each odd one among those named `held_out`.

    Those stay, because a rate of false alarms means nothing once the likeliest alarms have been removed.
    """
    odd = dict(_odd_cycles(fit, faults))
    if problems := [f"{why} Remove it." for name, why in odd.items() if name not in held_out]:
        raise InputError("\n".join(problems))
    return [f"{why} It is held out, so it is not learned, and an alarm on it counts as false." for why in odd.values()]


def _odd_cycles(fit: Fit, faults: Mapping[str, Fault]) -> Iterator[tuple[str, str]]:
    """Each cycle that shows a part past its limit, or that the gear of the others cannot explain, with a sentence."""
    costs = np.array([fit.problem.bin_costs(fit.point, n).mean() for n in range(len(fit.values))])
    for cycle, values, cost in zip(fit.problem.cycles, fit.values, costs, strict=True):
        file = cycle.recording.name
        sizes = {name: values[parameter] for name, parameter in DIAGNOSED_FAULTS.items()}
        worst = max(faults.values(), key=lambda fault: fault.past_limit(sizes[fault.name]))
        if worst.is_past_limit(sizes[worst.name]):
            size = f"{sizes[worst.name]:.3g} {worst.unit} against a limit of {worst.limit:.3g}"
            yield file, f"{file} does not look healthy: it shows {worst.name}, {size}."
        elif cost > OUTLIER * np.median(costs):
            yield file, f"{file} is unlike the other cycles, in its gear or in its channels."


def _swapped(start: Start) -> Iterator[str]:
    """The two sides differ in area, so that swapping them asks for loads and flows that no gear has."""
    recordings = [cycle.recording.swapping(RIGHT, LEFT) for cycle in start.coarse.fit.problem.cycles]
    other = Start.of(start.drawings, recordings)
    is_better = all(other.travels.values()) and other.coarse.fit.cost < SWAP_GAIN * start.coarse.fit.cost
    if is_better and not any(_wrong_drawings(other.coarse.fit, start.drawings)):  # A wrong bore may suit a swap too.
        yield (
            f"The plant fits far better with {CHANNELS[RIGHT]} and {CHANNELS[LEFT]} swapped. Left is the piston's "
            f"side, which retracts the gear, and right is the rod's. {_how_to_swap(RIGHT, LEFT)}"
        )


def _how_to_swap(one: int, other: int) -> str:
    return (
        f"To swap them, set fit.rename to {{{CHANNELS[one]}: {CHANNELS[other]}, {CHANNELS[other]}: {CHANNELS[one]}}}."
    )


def _wrong_drawings(fit: Fit, drawings: Drawings) -> Iterator[str]:
    """The oil that the piston sweeps must lose the recorded pressure in its throttle, and the load be likely."""
    gear, bore = fit.gear, "cylinder.piston_diameter"
    sides = {side: _flow_ratio(fit, side) for side in _fed_sides(fit) if f"throttle.{side}_diameter" in drawings.given}
    if bore in drawings.given and (
        wrong := [s for s, k in sides.items() if not FLOW_RATIOS[s][0] < k < FLOW_RATIOS[s][1]]
    ):
        throttle, scale = f"throttle.{wrong[0]}_diameter", math.sqrt(sides[wrong[0]] / USUAL_FLOW_RATIO)
        sizes = {bore: gear[bore] / scale, throttle: gear[throttle] * scale}
        options = ", or ".join(f"{name} near {size:.3g} mm and not {gear[name]:.4g}" for name, size in sizes.items())
        yield f"The oil's flow contradicts the drawings. The recordings suggest {options}. {CORRECT_IT}"
    load = dict(zip(fit.problem.priors.of_gear, fit.point.gear, strict=True)).get("cylinder.external_load", 0)
    if abs(load) > UNLIKELY and {bore, "cylinder.rod_diameter"} <= drawings.given.keys():
        yield (
            f"The two sides' pressures balance only with a steady load of {gear['cylinder.external_load']:.3g} kN, so "
            f"{bore} or cylinder.rod_diameter seems wrong. {CORRECT_IT} If that load is real, give it as "
            "cylinder.external_load."
        )


def _fed_sides(fit: Fit) -> list[str]:
    recorded = {stroke for values in fit.values for stroke in strokes_of(values)}
    return [side for side, stroke in (("left", RETRACTION), ("right", EXTENSION)) if stroke in recorded]


def _flow_ratio(fit: Fit, side: str) -> float:
    """The flow that the fit needs into a side, against what its throttle alone would pass at the recorded drop."""
    gear, throttle = fit.gear, f"throttle.{side}_diameter"
    fitted = with_hose(float(np.median([values[throttle] for values in fit.values])), gear[f"hose.{side}_diameter"])
    inlet = in_series(edge_area(gear_record(gear), 1.0), disc(gear["restrictor.check_diameter"] / 1e3))
    coefficient = gear["orifice.flow_coefficient"] / fit.problem.priors.values["orifice.flow_coefficient"]
    return coefficient * in_series(inlet, disc(fitted / 1e3)) / disc(gear[throttle] / 1e3)


def _not_followed(fit: Fit) -> Iterator[str]:
    span, width = fit.problem.sensors.span[:, None], round(0.1 * fit.values[0]["cycle.rate"]) + 1
    off = np.median([(np.abs(uniform_filter1d(e, width)) > FAR_OFF * span).mean(axis=1) for e in fit.errors], axis=0)
    if off.max() > MOSTLY:
        yield (
            f"The plant cannot follow these recordings: in {CHANNELS[off.argmax()]} its best fit is over {FAR_OFF:.0%} "
            f"off for {off.max():.0%} of the time. Check the channels and the drawings. {ANOTHER_MACHINE}"
        )
