"""The circuit as nine differential equations, written once for every solver.

States
    PUMP, SYSTEM   pressure before and after the filter, Pa
    RIGHT, LEFT    pressure on the rod side and on the piston side, Pa
    POSITION       of the piston, m: 0 with the gear down
    SPEED          of the piston, m/s
    UNLOCK         the unlock actuator's share of its stroke: 0 frees the uplock, 1 the downlock
    SPOOL          the spool's share of its travel: 1 is up, -1 is down
    SPOOL_SPEED    1/s
Input
    command        1 up, 0 neutral, -1 down
"""

import math
from collections.abc import Mapping

import numpy as np

from geardiag.plant import components as law
from geardiag.plant.components import Gear, compiled, disc
from geardiag.plant.quantities import BAR, QUANTITIES, TO_SI

STATES = 9
PUMP, SYSTEM, RIGHT, LEFT, POSITION, SPEED, UNLOCK, SPOOL, SPOOL_SPEED = range(STATES)

# Below these sizes a state's error is judged absolutely. Aerated oil stores much volume in its first bar.
SMALL = np.array([BAR, BAR, BAR, BAR, 0.01, 0.1, 1.0, 10.0, 5000.0])

RELEASE_START, RELEASE_END = 0.8, 0.95  # shares of the unlock stroke
UNLOCK_CUSHION = 0.02

_GEAR = np.dtype((np.record, [(name.replace(".", "_"), np.float64) for name in QUANTITIES]))


def gear_record(values: Mapping[str, float]) -> Gear:
    """From the plant files' units to the SI record that the compiled laws read."""
    return np.array([tuple(values[name] * TO_SI[each.unit] for name, each in QUANTITIES.items())], _GEAR)[0]


def initial_state(gear: Gear) -> np.ndarray:
    """Down and locked, with the cylinder at tank pressure."""
    y = np.zeros(STATES)
    y[PUMP] = y[SYSTEM] = gear.supply_initial_pressure
    y[RIGHT] = y[LEFT] = gear.tank_pressure
    return y


@compiled
def release(travel: float) -> float:
    """Near the end of its travel the unlock actuator frees a lock and lets oil on to the cylinder."""
    return law.smoothstep((travel - RELEASE_START) / (RELEASE_END - RELEASE_START))


@compiled
def sequenced(gear: Gear, edge: float, travel: float) -> tuple[float, float]:
    """The areas by which a chamber that the valve selects is fed and is vented, at this travel of the unlock actuator.

    Until the lock is free the chamber is shut off, unless the rig feeds it at once or vents it meanwhile.
    """
    passed = max(release(travel), gear.unlock_bypass)
    return edge * passed, edge * (1 - passed) * gear.unlock_vent


@compiled
def unlock_flow(gear: Gear, edge: float, area: float, travel: float, p: float) -> float:
    """The oil that the unlock actuator takes. It is too light for its inertia to matter."""
    if edge == 0:
        return 0.0
    drop = max(p - gear.tank_pressure - gear.unlock_load / area, 0.0)
    flow = law.orifice_flow(gear, law.in_series(edge, disc(gear.unlock_port_diameter)), drop)
    return flow * math.tanh((1 - travel) / UNLOCK_CUSHION)


@compiled
def chamber_flows(
    gear: Gear, feed: float, drain: float, throttle: float, restrictor: float, supply: float, p: float
) -> tuple[float, float]:
    """A chamber's inflows from the supply and from the tank, through edges of areas `feed` and `drain`."""
    rise, fall = supply - p, gear.tank_pressure - p
    fed = law.port_flow(gear, feed, throttle, restrictor, rise) if feed > 0 else 0.0
    drained = law.port_flow(gear, drain, throttle, restrictor, fall) if drain > 0 else 0.0
    return fed + gear.valve_supply_leakage * rise, drained + gear.valve_leakage * fall


@compiled
def derivatives(gear: Gear, command: float, y: np.ndarray, dy: np.ndarray) -> None:
    """Write the rate of change of the state `y` into `dy`."""
    pump, system, right, left = y[PUMP], y[SYSTEM], y[RIGHT], y[LEFT]
    x, v, z = y[POSITION], y[SPEED], y[UNLOCK]

    omega = 2 * math.pi * gear.valve_frequency
    dy[SPOOL] = y[SPOOL_SPEED]
    dy[SPOOL_SPEED] = omega**2 * (command - y[SPOOL]) - 2 * gear.valve_damping_ratio * omega * y[SPOOL_SPEED]
    up, down = law.edge_area(gear, y[SPOOL]), law.edge_area(gear, -y[SPOOL])

    unlock_bore = disc(gear.unlock_piston_diameter)
    unlock_annulus = unlock_bore - disc(gear.unlock_rod_diameter)
    unlock_up = unlock_flow(gear, up, unlock_bore, z, system)
    unlock_down = unlock_flow(gear, down, unlock_annulus, 1 - z, system)
    dy[UNLOCK] = (unlock_up / unlock_bore - unlock_down / unlock_annulus) / gear.unlock_stroke

    centre = law.centre_area(gear, y[SPOOL])
    inlet, vent = sequenced(gear, up, z)
    throttle = law.with_hose(gear.throttle_left_diameter, gear.hose_left_diameter)
    restrictor = law.snubbed(gear, gear.restrictor_left_diameter, x)
    left_feed, left_drain = chamber_flows(gear, inlet, down + centre + vent, throttle, restrictor, system, left)

    inlet, vent = sequenced(gear, down, 1 - z)
    throttle = law.with_hose(gear.throttle_right_diameter, gear.hose_right_diameter)
    restrictor = law.snubbed(gear, gear.restrictor_right_diameter, gear.cylinder_stroke - x)
    right_feed, right_drain = chamber_flows(gear, inlet, up + centre + vent, throttle, restrictor, system, right)

    filtered = law.filter_flow(gear, pump - system)
    demand = left_feed + right_feed + unlock_up + unlock_down + law.relief_flow(gear, system)
    capacitance = gear.supply_volume / law.bulk_modulus(gear, system) + law.accumulator_capacitance(gear, system)
    dy[PUMP] = law.bulk_modulus(gear, pump) / gear.pump_outlet_volume * (law.pump_flow(gear, pump) - filtered)
    dy[SYSTEM] = (filtered - demand) / capacitance

    bore = disc(gear.cylinder_piston_diameter)
    annulus = bore - disc(gear.cylinder_rod_diameter)
    leak = gear.cylinder_leakage * (left - right)
    left_volume = gear.cylinder_dead_volume + bore * x
    right_volume = gear.cylinder_dead_volume + annulus * (gear.cylinder_stroke - x)
    dy[LEFT] = law.chamber_stiffness(gear, left, left_volume) * (left_feed + left_drain - bore * v - leak)
    dy[RIGHT] = law.chamber_stiffness(gear, right, right_volume) * (right_feed + right_drain + annulus * v + leak)

    force = left * bore - right * annulus - law.friction(gear, v) - gear.cylinder_external_load
    force -= law.linkage_load(gear, x)
    force += law.end_force(gear, x, -v, 1 - release(z + gear.unlock_lead))
    force -= law.end_force(gear, gear.cylinder_stroke - x, v, 1 - release(1 - z + gear.unlock_lead))
    dy[POSITION] = v
    dy[SPEED] = law.leg_acceleration(gear, x, v, force)
