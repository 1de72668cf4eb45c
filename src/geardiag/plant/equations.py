"""Any network's differential equations, compiled once for all gears."""

import numpy as np

from geardiag.compiling import compiled
from geardiag.plant import laws
from geardiag.plant.laws import ATMOSPHERIC, Row
from geardiag.plant.network import ACCELERATION, FIRST_JUNCTION, LOCK_ACTUATOR, MOTION, PATH, PUMP, Tables

NUDGE = 1e-8
SWITCH_SLACK = 0.004  # The share by which a step may pass a pressure switch's setting
HOOK = 3e-3  # m past a lock's play, where the piston is clear of it
NEAR_VACUUM, PAST_VACUUM = -0.95 * ATMOSPHERIC, -1.3 * ATMOSPHERIC


@compiled
def derivatives(tables: Tables, y: np.ndarray, dy: np.ndarray) -> None:
    """Write the rate of change of the state `y` into `dy`."""
    for i in range(len(y)):
        dy[i] = 0.0
    for term in tables.terms:
        _spread(term, _value(tables, term, y), dy)
    _fill_capacitances(tables, y, 0.0)
    _to_pressure_rates(tables, dy)


@compiled
def linearise(tables: Tables, y: np.ndarray, small: np.ndarray, dy: np.ndarray, jacobian: np.ndarray) -> None:
    """The same, and the Jacobian's transpose. Each term is differenced only by the few states that it reads."""
    for i in range(len(y)):
        dy[i] = 0.0
        for j in range(len(y)):
            jacobian[i, j] = 0.0
    for term in tables.terms:
        value = _value(tables, term, y)
        _spread(term, value, dy)
        for n in range(term.input_count):
            j = term.inputs[n]
            held = y[j]
            y[j] += NUDGE * (abs(held) + small[j])
            _spread(term, (_value(tables, term, y) - value) / (y[j] - held), jacobian[j])
            y[j] = held
    _fill_capacitances(tables, y, 0.0)
    _to_pressure_rates(tables, dy)
    for j in range(len(y)):
        _to_pressure_rates(tables, jacobian[j])
    # A junction's capacitance also changes with its own pressure. Row 0, which no term reads, holds the old one.
    for i in range(FIRST_JUNCTION, len(tables.volumes)):
        jacobian[0, i] = tables.capacitances[i]
    _fill_capacitances(tables, y, 1.0)
    for i in range(FIRST_JUNCTION, len(tables.volumes)):
        jacobian[i, i] -= dy[i] * (tables.capacitances[i] / jacobian[0, i] - 1)
        jacobian[0, i] = 0.0


@compiled
def switch(tables: Tables, command: float, y: np.ndarray) -> None:
    """Set what changes only between steps: each lock's hook and pressure switch, and where each signal heads."""
    for cylinder in tables.cylinders:
        travel = y[cylinder.position] * cylinder.stroke
        cylinder.is_down = travel < cylinder.lock_play + HOOK * cylinder.is_down
        cylinder.is_up = cylinder.stroke - travel < cylinder.lock_play + HOOK * cylinder.is_up
    for each in tables.switches:
        each.is_open = y[each.junction] >= (each.closes_at if each.is_open else each.opens_at)
    for signal in tables.signals:
        signal.target = signal.when_up if command > 0 else signal.when_down if command < 0 else signal.when_neutral
        for each in tables.switches:
            if each.is_open and each.stops == signal.state and (each.command == command or np.isnan(each.command)):
                signal.target = 0.0


@compiled
def safe_share(tables: Tables, y: np.ndarray, ahead: np.ndarray) -> float:
    """The share of a step that stays clear of what the error's estimate cannot see, or 1."""
    share = 1.0
    for each in tables.switches:
        level, direction = (each.closes_at, -1.0) if each.is_open else (each.opens_at, 1.0)
        now, then = y[each.junction], ahead[each.junction]
        if direction * (then / level - 1) > SWITCH_SLACK:
            share = min(share, (level * (1 + direction * SWITCH_SLACK / 2) - now) / (then - now))
    for i in range(FIRST_JUNCTION, len(tables.volumes)):
        if ahead[i] < PAST_VACUUM and y[i] > NEAR_VACUUM:  # It jumped over the pressures at which air softens oil.
            share = min(share, 0.4)
    return share


@compiled
def _value(tables: Tables, term: Row, y: np.ndarray) -> float:
    if term.kind == PATH:
        drop = y[term.targets[0]] - y[term.targets[1]]
        return laws.path_flow(tables.oil, tables.passages[term.first : term.stop], tables.gates, y, drop)
    if term.kind == PUMP:
        return laws.pump_flow(tables.pumps[term.first], y)
    if term.kind == ACCELERATION:
        return laws.acceleration(tables.cylinders[term.first], tables.gates, y)
    if term.kind == MOTION:
        return y[term.inputs[0]]
    if term.kind == LOCK_ACTUATOR:
        return laws.lock_actuator_speed(tables.oil, tables.lock_actuators[term.first], y)
    signal = tables.signals[term.first]
    if signal.gate:
        return (laws.opening(tables.gates[signal.gate], y) - y[signal.state]) / signal.rise_time
    return (signal.target - y[signal.state]) / (signal.rise_time if signal.target else signal.fall_time)


@compiled
def _spread(term: Row, value: float, rates: np.ndarray) -> None:
    for n in range(3):
        rates[term.targets[n]] += term.weights[n] * value


@compiled
def _fill_capacitances(tables: Tables, y: np.ndarray, rise: float) -> None:
    """The oil that each junction takes in for each pascal, at that many pascals over its pressure."""
    found = tables.capacitances
    for i in range(len(found)):
        found[i] = tables.volumes[i]
    for cylinder in tables.cylinders:
        travel = min(max(y[cylinder.position], 0.0), 1.0) * cylinder.stroke
        found[cylinder.driving] += cylinder.driving_area * travel
        found[cylinder.opposing] += cylinder.opposing_area * (cylinder.stroke - travel)
    for i in range(FIRST_JUNCTION, len(found)):
        found[i] = found[i] / laws.bulk_modulus(tables.oil, y[i] + rise) + tables.compliances[i]
    for accumulator in tables.accumulators:
        found[accumulator.junction] += laws.gas_capacitance(accumulator, y[accumulator.junction] + rise)


@compiled
def _to_pressure_rates(tables: Tables, rates: np.ndarray) -> None:
    """Turn each junction's net inflow into its rise in pressure. The tank and the atmosphere take any flow."""
    for i in range(FIRST_JUNCTION):
        rates[i] = 0.0
    for i in range(FIRST_JUNCTION, len(tables.volumes)):
        rates[i] /= tables.capacitances[i]
