"""Reasons not to trust a fit: mixed-up channels, another machine, a wrong drawing or a faulty cycle."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
from scipy.ndimage import uniform_filter1d

from geardiag.errors import InputError
from geardiag.fitting.fit import Fit
from geardiag.fitting.priors import held_to
from geardiag.fitting.recordings import EXTENDING, POSITION, SUPPLY
from geardiag.fitting.start import Start
from geardiag.plant.commands import strokes_of
from geardiag.plant.faults import Fault
from geardiag.plant.parts.restrictors import Restrictor
from geardiag.readers.names import listed

ANOTHER_MACHINE = "For another kind of machine, leave out --gear: `--healthy` alone watches for any change."
STROKE_SLACK = 0.05
CLOSE = 0.01  # A mean error, as a share of the span, that swapped sides of known areas do not reach
SWAP_GAIN = 0.75  # Swapped channels must cost less than this share.
CORRECT_IT = "Correct gear.toml, or leave the value out to have it fitted. `geardiag circuit gear.toml` draws it."
CONTRADICTED = 5.0  # Deviations of its prior by which the fit moves a drawn value
MOST_NAMED = 3
FAR_OFF, MOSTLY = 0.08, 0.3  # Of a channel's span, and of the time
STROKE_OFF = 0.15  # Of a channel's span: its median error over a stroke
DOUBTED = 3.0  # Deviations of the fit's own uncertainty
OUTLIER = 2.0  # Times the median cycle's cost
MOST_LEFT_OUT = 0.15  # Of the cycles that would be fitted, beyond one


def check_recordings(start: Start) -> dict[str, str]:
    """Refuse recordings from which no fit can start. Return a sentence for each of the few that complete no stroke."""
    _check_supply(start)
    still = [recording.name for recording, travels in start.travels.items() if not travels]
    if 2 * len(still) > len(start.travels):
        raise InputError(
            "The recordings show no stroke of a landing gear: one side of the cylinder under pressure, travel, and a "
            "stop with that side at the supply's pressure and the other drained. If your sensors cannot show that, "
            f"list the `commands` in gear.toml. {ANOTHER_MACHINE}"
        )
    if len(still) > most_left_out(len(start.travels)):
        raise InputError(f"No stroke is completed in {listed(still)}. Keep only healthy, whole cycles among these.")
    if (row := next(iter(start.travels)).roles[POSITION]) is not None:
        name, travel = f"{start.schematic.sensors[row].places[0]}.stroke", 1e3 * start.sensors.span[row]
        if (stroke := start.schematic.drawn.get(name)) and abs(travel / stroke - 1) > STROKE_SLACK:
            raise InputError(
                f"{start.schematic.as_written(name)} is given as {stroke:g} mm, but the displacement travels "
                f"{travel:.3g} mm. Correct the drawings or the channel's unit."
            )
    return {name: f"No stroke is completed in {name}." for name in still}


def most_left_out(cycles: int) -> int:
    return max(1, math.floor(MOST_LEFT_OUT * cycles))


def check_fit(start: Start, fit: Fit) -> None:
    """Refuse a fit that is of no use, with the likeliest reason. Each of these can pass for those after it."""
    problems = [*_not_followed(fit, 2 * FAR_OFF), *_wrong_drawings(fit), *_not_followed(fit, FAR_OFF)]
    problems += _stroke_not_followed(fit)
    areas = {f"{start.schematic.legs[0]}.{key}" for key in ("bore", "rod")}
    is_convincing = not problems and areas <= start.schematic.drawn.keys() and fit.mean_errors.max() < CLOSE
    for problem in chain(() if is_convincing else _swapped(start), problems):
        raise InputError(problem)


def doubtful_cycles(fit: Fit, faults: Mapping[str, Fault]) -> dict[str, str]:
    """A sentence for each cycle that clearly shows a part past its limit, or that the others' gear cannot explain."""
    costs = np.array([fit.problem.bin_costs(fit.point, n).mean() for n in range(len(fit.values))])
    usual = np.median(costs)
    most = max(OUTLIER * usual, usual + 2 * DOUBTED * np.median(np.abs(costs - usual)))
    doubts = {}
    for n, cycle in enumerate(fit.problem.cycles):
        file = cycle.recording.name
        if costs[n] > most:  # Whatever the fit has made of its parts, it has not explained the cycle.
            doubts[file] = f"{file} is unlike the other cycles, in its gear or in its channels."
        elif fault := _clear_fault(fit, n, faults):
            size = f"{fit.values[n][fault.parameter]:.3g} {fault.unit} against a limit of {fault.limit:.3g}"
            doubts[file] = f"{file} does not look healthy: it shows {fault.name}, {size}."
    return doubts


def _clear_fault(fit: Fit, n: int, faults: Mapping[str, Fault]) -> Fault | None:
    """The furthest past its limit of the parts that stay so however the fit may err."""
    values, priors = fit.values[n], fit.problem.own_priors
    past = [each for each in faults.values() if each.parameter in priors and each.is_past_limit(values[each.parameter])]
    deviations = fit.own_deviations(n) if past else {}
    for fault in sorted(past, key=lambda each: -each.past_limit(values[each.parameter])):
        prior, value = priors[fault.parameter], values[fault.parameter]
        own = fault.size_error * (abs(value) if prior.additive else 1) / prior.spread
        score = DOUBTED * math.hypot(deviations[fault.parameter], own)
        if fault.is_past_limit(prior.move(value, -score if fault.rises else score)):
            return fault
    return None


def _check_supply(start: Start) -> None:
    """A supply that a pump always feeds is the steadiest of the pressures."""
    recordings, roles = list(start.travels), next(iter(start.travels)).roles
    if not start.schematic.supply or None in roles[SUPPLY:]:
        return
    lows = np.median([np.quantile(each.by_role, 0.1, axis=1) for each in recordings], axis=0)
    steadiest = SUPPLY + int(lows[SUPPLY:].argmax())
    if lows[SUPPLY] < 0.3 * lows[steadiest] and lows[steadiest] > 0.5 * start.sensors.working_pressure:
        supply, other = (start.schematic.sensors[roles[role] or 0].name for role in (SUPPLY, steadiest))
        raise InputError(
            f"{supply} falls to the return line's pressure while {other} stays high, so the two seem swapped. "
            f"{_how_to_swap(supply, other)}"
        )


def _swapped(start: Start) -> Iterator[str]:
    """The two sides differ in area, so that swapping them asks for loads and flows that no gear has."""
    cycles = start.coarse.fit.problem.cycles
    extending, retracting = cycles[0].recording.roles[EXTENDING:]
    if extending is None or retracting is None:
        return
    other = Start.of(start.schematic, [cycle.recording.swapping(extending, retracting) for cycle in cycles])
    if not all(other.travels.values()):
        return
    swapped = other.roughly_fitted(other.trials[0]).fit
    if swapped.cost < SWAP_GAIN * start.coarse.fit.cost and not any(_wrong_drawings(swapped)):
        first, second = (start.schematic.sensors[row].name for row in (extending, retracting))
        yield (
            f"The plant fits far better with {first} and {second} swapped. {second} is on the side that retracts the "
            f"gear. {_how_to_swap(first, second)}"
        )


def _how_to_swap(one: str, other: str) -> str:
    return f"To swap them, set fit.rename to {{{one}: {other}, {other}: {one}}}."


def _wrong_drawings(fit: Fit) -> Iterator[str]:
    """The drawn values that the fit has had to move far. A wrong one drags others with it, so a few are named."""
    schematic, priors = fit.problem.schematic, fit.problem.priors
    drawn, moved = held_to(schematic), list[tuple[float, str, float]]()
    for name, prior in priors.of_gear.items():
        # What every cycle needs is the gear's, though the fit may have put it down to wear in each.
        value, shown = float(np.median([values[name] for values in fit.values])), name
        if key := schematic.parameters[name].stands_for:  # It multiplies the area of that diameter.
            shown = f"{name.rpartition('.')[0]}.{key}"
            value *= (float(np.median([schematic.value(values, shown) for values in fit.values])) / drawn[shown]) ** 2
        if shown in drawn and value:
            start, spread = priors.values[name], math.hypot(prior.spread, _own_spread(fit, name, shown))
            score = abs(value - start if prior.additive else math.log(value / start)) / spread
            moved.append((score, shown, drawn[shown] * math.sqrt(value) if key else value))
    moved.sort(reverse=True)
    if moved and moved[0][0] > CONTRADICTED:
        findings = [
            f"{schematic.as_written(name)} near {schematic.parameters[name].quantity.written(value, 3)} and not "
            f"{drawn[name]:.4g}"
            for score, name, value in moved[:MOST_NAMED]
            if score > CONTRADICTED / 2
        ]
        instead = _or_the_bore(fit, *moved[0][1:])
        yield (
            f"The recordings contradict the drawings. To follow them the fit needs {', '.join(findings)}{instead}. "
            f"A value may be wrong by more than that, or its part be plumbed otherwise. {CORRECT_IT}"
        )


def _or_the_bore(fit: Fit, name: str, needed: float) -> str:
    """A restrictor that seems too narrow passes just the flow of a piston that is as much too wide."""
    schematic = fit.problem.schematic
    bore, is_restrictor = f"{schematic.legs[0]}.bore", isinstance(schematic.parts[name.rpartition(".")[0]], Restrictor)
    if not (is_restrictor and bore in schematic.drawn):
        return ""
    other = schematic.drawn[bore] * schematic.drawn[name] / needed
    return f", or else {schematic.as_written(bore)} near {other:.3g} mm and not {schematic.drawn[bore]:.4g}"


def _own_spread(fit: Fit, name: str, shown: str) -> float:
    """How far the median of the cycles may lie from the gear's value by chance."""
    own = fit.problem.own_priors.get(shown)
    return (1 if shown == name else 2) * own.spread / math.sqrt(len(fit.values)) if own else 0.0


def _not_followed(fit: Fit, far_off: float) -> Iterator[str]:
    span, width = fit.problem.sensors.span[:, None], round(0.1 * fit.values[0]["cycle.rate"]) + 1
    off = np.median([(np.abs(uniform_filter1d(e, width)) > far_off * span).mean(axis=1) for e in fit.errors], axis=0)
    if off.max() > MOSTLY:
        channel = fit.problem.schematic.sensors[int(off.argmax())].name
        yield (
            f"The plant cannot follow these recordings: in {channel} its best fit is over {far_off:.0%} off for "
            f"{off.max():.0%} of the time. Check the channels, the commands and the plumbing. {ANOTHER_MACHINE}"
        )


def _stroke_not_followed(fit: Fit) -> Iterator[str]:
    """Where no value would do, as for a one-way restrictor that is drawn two-way, the fit gives up on a stroke."""
    schematic, problem = fit.problem.schematic, fit.problem
    for stroke in strokes_of(fit.values[0]):
        first = round(fit.values[0][stroke.start] * fit.values[0]["cycle.rate"])
        during = fit.errors[0][:, first : first + round(problem.stroke_seconds * fit.values[0]["cycle.rate"])]
        off = np.median(np.abs(during), axis=1) / problem.sensors.span
        if off.max() > STROKE_OFF:
            sensors = [each for each, error in zip(schematic.sensors, off, strict=True) if error > STROKE_OFF]
            near = {schematic.plumbing.at.get(place) for each in sensors for place in each.places}
            paths = [path for path in schematic.plumbing.paths if {path.inlet, path.outlet} & near]
            beside = [name for path in paths for name in path.parts] or list(schematic.legs)
            yield (
                f"The plant cannot follow the {stroke.name}: it is up to {off.max():.0%} of the range off in "
                f"{listed(each.name for each in sensors)}. Check the plumbing of {listed(beside)}, and which way any "
                "check valve opens."
            )
