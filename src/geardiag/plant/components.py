"""The law of each component, in SI units. Pressures are gauge.

`gear` is a record of the parameters, with `pump.speed` as `gear.pump_speed`. Where a real part switches, its
law changes over a narrow band, so that the equations need no events.
"""

import math
from typing import Any, TypeAlias

from numba import njit

Gear: TypeAlias = Any

ATMOSPHERE = 101_325.0
GRAVITY = 9.80665
AIR_INDEX = 1.4
VAPOUR_PRESSURE = 1e3  # absolute; the oil gets no softer below it
SHUT_OFF_BAND = 2e5  # the accumulator's poppet closes over this much pressure above the precharge
CHECK_BAND = 0.5e5  # a check valve is fully open at this drop
SLIDING_SPEED = 1e-3  # dry friction builds up over this speed
BREAKAWAY_SPEED = 5e-3  # stiction fades over this speed
LOCK_REACH = 0.5e-3  # a lock takes hold over this last stretch of the stroke
LOCK_DAMPING = 1e9  # a closed lock yields 1 µm/s to each kN

# Division by zero gives NaN, which the solver treats as a failed step.
compiled = njit(error_model="numpy")


@compiled
def smoothstep(s: float) -> float:
    s = min(max(s, 0.0), 1.0)
    return s * s * (3 - 2 * s)


@compiled
def disc(diameter: float) -> float:
    return math.pi / 4 * diameter * diameter


@compiled
def in_series(a: float, b: float) -> float:
    """The area of the one orifice that passes the same turbulent flow as two in a row."""
    return a * b / math.sqrt(a * a + b * b) if a * b > 0 else 0.0


@compiled
def bulk_modulus(gear: Gear, p: float) -> float:
    absolute = max(p + ATMOSPHERE, VAPOUR_PRESSURE)
    air = gear.oil_air_content * (ATMOSPHERE / absolute) ** (1 / AIR_INDEX)
    return gear.oil_bulk_modulus * (1 + air) / (1 + air * gear.oil_bulk_modulus / (AIR_INDEX * absolute))


@compiled
def _flow(gear: Gear, area: float, drop: float, coefficient: float, critical_flow_number: float) -> float:
    if area == 0:
        return 0.0
    jet_speed = math.sqrt(2 * abs(drop) / gear.oil_density)
    flow_number = math.sqrt(4 / math.pi * area) * jet_speed / gear.oil_viscosity
    turbulence = math.tanh(2 * flow_number / critical_flow_number)
    return math.copysign(coefficient * turbulence * area * jet_speed, drop)


@compiled
def orifice_flow(gear: Gear, area: float, drop: float) -> float:
    return _flow(gear, area, drop, gear.orifice_flow_coefficient, gear.orifice_critical_flow_number)


@compiled
def filter_flow(gear: Gear, drop: float) -> float:
    area = disc(gear.filter_diameter)
    return _flow(gear, area, drop, gear.filter_flow_coefficient, gear.filter_critical_flow_number)


@compiled
def pump_flow(gear: Gear, p: float) -> float:
    """What the pump delivers, less its own slip and the leak in parallel with it."""
    swash = min(max(1 + (gear.pump_set_pressure - p) / gear.pump_regulation_range, 0.0), 1.0)
    leak = orifice_flow(gear, disc(gear.pump_bypass_diameter), p)
    return gear.pump_displacement * gear.pump_speed * swash - gear.pump_slip * p - leak


@compiled
def relief_flow(gear: Gear, p: float) -> float:
    return gear.relief_gradient * max(p - gear.relief_cracking_pressure, 0.0)


@compiled
def accumulator_capacitance(gear: Gear, p: float) -> float:
    """The oil that it takes in for each pascal: -dV/dP of its gas, with P Vⁿ constant."""
    if p <= gear.accumulator_precharge:
        return 0.0
    n, absolute = gear.accumulator_polytropic_index, p + ATMOSPHERE
    gas = gear.accumulator_volume * ((gear.accumulator_precharge + ATMOSPHERE) / absolute) ** (1 / n)
    return gas / (n * absolute) * smoothstep((p - gear.accumulator_precharge) / SHUT_OFF_BAND)


@compiled
def edge_area(gear: Gear, spool: float) -> float:
    """The area of a metering edge that opens as `spool` goes from the overlap to 1."""
    rated_speed = math.sqrt(2 * gear.valve_rated_drop / gear.oil_density)
    rated_area = gear.valve_rated_flow / (gear.orifice_flow_coefficient * rated_speed)
    return rated_area * gear.valve_opening * max(spool - gear.valve_overlap, 0.0) / (1 - gear.valve_overlap)


@compiled
def centre_area(gear: Gear, spool: float) -> float:
    """The area by which a valve with an open centre joins each port to the return line."""
    return gear.valve_neutral_opening * edge_area(gear, 1 - 2 * abs(spool)) if gear.valve_neutral_opening else 0.0


@compiled
def port_flow(gear: Gear, edge: float, throttle: float, restrictor: float, drop: float) -> float:
    """Flow into a chamber through a valve edge (an area), a throttle and a one-way restrictor (diameters)."""
    one_way = disc(restrictor) + disc(gear.restrictor_check_diameter) * smoothstep(drop / CHECK_BAND)
    return orifice_flow(gear, in_series(edge, in_series(disc(throttle), one_way)), drop)


@compiled
def friction(gear: Gear, v: float) -> float:
    dry = gear.cylinder_friction + gear.cylinder_stiction * math.exp(-((v / BREAKAWAY_SPEED) ** 2))
    return dry * math.tanh(v / SLIDING_SPEED) + gear.cylinder_viscous_friction * v


@compiled
def with_hose(throttle: float, hose: float) -> float:
    """The diameter of the one orifice that loses as much as a throttle and its line. A hose of 0 loses nothing."""
    return math.sqrt(in_series(throttle**2, hose**2)) if hose else throttle


@compiled
def snubbed(gear: Gear, restrictor: float, gap: float) -> float:
    """A restrictor's diameter when the piston is `gap` from the stop. There its area is 1 + strength times less."""
    if gap >= gear.snubber_length or gear.snubber_length == 0:
        return restrictor
    return restrictor / math.sqrt(1 + gear.snubber_strength * smoothstep(1 - gap / gear.snubber_length))


@compiled
def chamber_stiffness(gear: Gear, p: float, volume: float) -> float:
    """The rise in pressure for each volume of oil that enters a chamber and its hose."""
    modulus = bulk_modulus(gear, p)
    return modulus / (volume + gear.hose_compliance * modulus)


@compiled
def linkage_load(gear: Gear, x: float) -> float:
    """What another linkage, springs or doors add to the load: Legendre's polynomials over the stroke."""
    u = min(max(2 * x / gear.cylinder_stroke - 1, -1.0), 1.0)
    return gear.linkage_tilt * u + gear.linkage_bow * (3 * u * u - 1) / 2 + gear.linkage_twist * (5 * u**3 - 3 * u) / 2


@compiled
def end_force(gear: Gear, gap: float, speed: float, lock: float) -> float:
    """The push of a stop and its lock on a piston that is `gap` short of it and closing at `speed`."""
    grip = lock * smoothstep(1 - gap / LOCK_REACH)
    return gear.cylinder_stop_stiffness * max(-gap, 0.0) + LOCK_DAMPING * grip * speed


@compiled
def leg_acceleration(gear: Gear, x: float, v: float, force: float) -> float:
    """The piston's acceleration when it drives the leg's crank with `force`.

    The leg swings forward from hanging straight down, so both weight and drag oppose retraction. The crank is
    square to the rod at half stroke.
    """
    half_stroke, half_swing = gear.cylinder_stroke / 2, gear.leg_swing / 2
    crank = half_stroke / math.sin(half_swing)
    # A solver's trial step may land far beyond the stops, where the crank cannot reach.
    offset = min(max(x - half_stroke, -0.99 * crank), 0.99 * crank)
    lever = math.sqrt(crank**2 - offset**2)
    angle = half_swing + math.asin(offset / crank)
    load = gear.leg_arm * (gear.leg_mass * GRAVITY * math.sin(angle) + gear.leg_drag * math.cos(angle) ** 2)
    angular_acceleration = (force * lever - load) / gear.leg_inertia
    return lever * angular_acceleration - offset * (v / lever) ** 2
