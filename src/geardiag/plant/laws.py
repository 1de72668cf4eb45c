"""The physical law behind each row of a network, compiled. Units are SI, and pressures are gauge.

Where a real part switches, its law changes over a narrow band, so that the equations need no events.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from geardiag.compiling import compiled
from geardiag.plant.network import CENTRED, FIRST_JUNCTION, SMOOTH, Oil

Row: TypeAlias = Any  # A record with the fields of one of the network's rows

ATMOSPHERIC = 101_325.0
AIR_INDEX = 1.4
VAPOUR_PRESSURE = 1e3  # Absolute. The oil gets no softer below it.
SHUT_OFF_BAND = 2e5  # An accumulator's poppet closes over this much pressure above the precharge.
CHECK_BAND = 0.5e5  # A check valve beside a restrictor is fully open at this drop.
STARVED, FED = -0.95e5, -0.7e5  # The pressures at a pump's inlet between which its flow falls to nothing
SLOW_JET = 2.5  # m/s. Any slower jet is taken for laminar, as the solver would hunt about a square root's zero.
TURBULENT = 9.0  # From here on tanh is 1.
SLIDING_SPEED = 1e-3  # Dry friction builds up over this speed.
BREAKAWAY_SPEED = 5e-3  # Stiction fades over this speed.
STOP_ONSET = 1e-4  # A stop's damping builds up over this depth.
CUSHION = 0.02  # The share of its stroke in which a lock actuator comes to rest


@compiled
def smoothstep(s: float) -> float:
    s = min(max(s, 0.0), 1.0)
    return s * s * (3 - 2 * s)


@compiled
def opening(gate: Row, y: np.ndarray) -> float:
    value = abs(y[gate.state]) if gate.shape == CENTRED else y[gate.state]
    share = (value - gate.shut_at) / (gate.open_at - gate.shut_at)
    return smoothstep(share) if gate.shape == SMOOTH else min(max(share, 0.0), 1.0)


@compiled
def bulk_modulus(oil: Oil, p: float) -> float:
    absolute = max(p + ATMOSPHERIC, VAPOUR_PRESSURE)
    air = oil.air_content * (ATMOSPHERIC / absolute) ** (1 / AIR_INDEX)
    return oil.bulk_modulus * (1 + air) / (1 + air * oil.bulk_modulus / (AIR_INDEX * absolute))


@compiled
def gas_capacitance(accumulator: Row, p: float) -> float:
    """The oil that an accumulator takes in for each pascal: -dV/dP of its gas, with P Vⁿ constant."""
    if p <= accumulator.precharge:
        return 0.0
    n, absolute = accumulator.polytropic_index, p + ATMOSPHERIC
    gas = accumulator.volume * ((accumulator.precharge + ATMOSPHERIC) / absolute) ** (1 / n)
    return gas / (n * absolute) * smoothstep((p - accumulator.precharge) / SHUT_OFF_BAND)


@compiled
def jet_flow(oil: Oil, area: float, critical_flow_number: float, drop: float) -> float:
    """Through an orifice, for a positive drop."""
    speed = math.sqrt(2 * drop / oil.density)
    turbulence = 2 * math.sqrt(4 / math.pi * area) * speed / (oil.viscosity * critical_flow_number)
    turbulence = min(turbulence, speed / SLOW_JET)
    return area * speed * (math.tanh(turbulence) if turbulence < TURBULENT else 1.0)


@compiled
def open_area(passage: Row, gates: np.ndarray, y: np.ndarray, drop: float) -> float:
    area, share = passage.area, opening(gates[passage.gate], y) if passage.gate else 1.0
    if share < 1 and passage.taper == 1:
        area = passage.shut_area + share * (area - passage.shut_area)
    elif share < 1:
        area *= (share + (1 - share) * (passage.shut_area / area) ** passage.taper) ** (1 / passage.taper)
    if passage.check_area:
        area += passage.check_area * smoothstep(passage.check_direction * drop / CHECK_BAND)
    return area


@compiled
def path_flow(oil: Oil, passages: np.ndarray, gates: np.ndarray, y: np.ndarray, drop: float) -> float:
    """Through passages in a row. Their orifices act as one with 1/A² = Σ 1/Aᵢ², and their laminar drops add."""
    loss = critical = resistance = 0.0
    driving = abs(drop)
    for passage in passages:
        area = open_area(passage, gates, y, drop)
        if area == 0 or passage.one_way * drop < 0:
            return 0.0
        own_loss = 1 / (area * area)
        loss += own_loss
        critical += own_loss * passage.critical_flow_number
        resistance += passage.resistance
        driving -= passage.cracking_pressure
    if driving <= 0:
        return 0.0
    if loss == 0:
        return math.copysign(driving / resistance, drop)
    flow = jet_flow(oil, 1 / math.sqrt(loss), critical / loss, driving)
    if resistance:  # The root of drop = R q + K q², where the orifices alone give K
        flow = 2 * driving / (resistance + math.sqrt(resistance**2 + (2 * driving / flow) ** 2))
    return math.copysign(flow, drop)


@compiled
def pump_flow(pump: Row, y: np.ndarray) -> float:
    """What it displaces. Its slip and leak are paths of their own."""
    speed = y[pump.motor] if pump.motor else 1.0
    suction, delivery = (pump.inlet, pump.outlet) if speed >= 0 else (pump.outlet, pump.inlet)
    swash = min(max((pump.cut_off - y[delivery]) / pump.regulation_range, 0.0), 1.0)
    slowing = max(1 - pump.droop * (y[delivery] - y[suction] - pump.rated_pressure), 0.0)
    filling = smoothstep((y[suction] - STARVED) / (FED - STARVED)) if suction >= FIRST_JUNCTION else 1.0
    return pump.flow * speed * swash * slowing * filling


@compiled
def lock_actuator_speed(oil: Oil, actuator: Row, y: np.ndarray) -> float:
    """It is too light for its inertia to matter, so its ports take up all the force that its load leaves."""
    force = y[actuator.driving] * actuator.driving_area - y[actuator.opposing] * actuator.opposing_area
    if abs(force) <= actuator.load:
        return 0.0
    if force > 0:
        area, port, room = actuator.driving_area, actuator.forward_port, 1 - y[actuator.position]
    else:
        area, port, room = actuator.opposing_area, actuator.backward_port, y[actuator.position]
    flow = jet_flow(oil, port, actuator.critical_flow_number, (abs(force) - actuator.load) / area)
    return math.copysign(flow / area, force) * math.tanh(room / CUSHION)


@compiled
def friction(cylinder: Row, v: float) -> float:
    dry = cylinder.friction
    if cylinder.stiction:
        dry += cylinder.stiction * math.exp(-min((v / BREAKAWAY_SPEED) ** 2, 50.0))
    sliding = math.tanh(v / SLIDING_SPEED) if abs(v) < TURBULENT * SLIDING_SPEED else math.copysign(1.0, v)
    return dry * sliding + cylinder.viscous_friction * v


@compiled
def rod_load(cylinder: Row, position: float) -> float:
    """Any load, as the first four of Legendre's polynomials over the stroke."""
    u = min(max(2 * position - 1, -1.0), 1.0)
    return (
        cylinder.load
        + cylinder.tilt * u
        + cylinder.bow * (3 * u * u - 1) / 2
        + cylinder.twist * (5 * u * u - 3) * u / 2
    )


@compiled
def end_force(cylinder: Row, gap: float, speed: float, lock: float, has_reached: float) -> float:
    """The push of a stop and its lock on a piston that is `gap` short of it and closing at `speed`.

    A closed lock's hook holds a piston that has reached it within the lock's play. It may also grip it there.
    """
    if gap >= cylinder.lock_play:
        return -has_reached * lock * _contact_force(cylinder, gap - cylinder.lock_play, -speed)
    grip = cylinder.lock_grip * lock * smoothstep(1 - gap / cylinder.lock_play)
    return _contact_force(cylinder, max(-gap, 0.0), speed) + grip * speed


@compiled
def _contact_force(cylinder: Row, depth: float, speed: float) -> float:
    return cylinder.stop_stiffness * depth + cylinder.stop_damping * depth / (depth + STOP_ONSET) * speed


@compiled
def leg_reaction(cylinder: Row, position: float, v: float) -> tuple[float, float]:
    """The mass and the force that a leg on a crank puts on the rod.

    The leg swings forward from hanging straight down, so both weight and drag oppose retraction. The crank is
    square to the rod at half stroke.
    """
    crank = cylinder.stroke / 2 / cylinder.sine
    # A solver's trial step may land far beyond the stops, where the crank cannot reach.
    sine = min(max((2 * position - 1) * cylinder.sine, -0.99), 0.99)
    cosine = math.sqrt(1 - sine * sine)
    raised, hanging = cylinder.sine * cosine + cylinder.cosine * sine, cylinder.cosine * cosine - cylinder.sine * sine
    lever = crank * cosine
    mass = cylinder.leg_inertia / lever**2
    moment = cylinder.leg_weight * raised + cylinder.leg_drag * hanging**2
    return mass, moment / lever + mass * crank * sine * (v / lever) ** 2


@compiled
def acceleration(cylinder: Row, gates: np.ndarray, y: np.ndarray) -> float:
    position, v = y[cylinder.position], y[cylinder.position + 1]
    force = y[cylinder.driving] * cylinder.driving_area - y[cylinder.opposing] * cylinder.opposing_area
    force -= friction(cylinder, v) + rod_load(cylinder, position)
    downlock, uplock = 1 - opening(gates[cylinder.downlock], y), 1 - opening(gates[cylinder.uplock], y)
    force += end_force(cylinder, position * cylinder.stroke, -v, downlock, cylinder.is_down)
    force -= end_force(cylinder, (1 - position) * cylinder.stroke, v, uplock, cylinder.is_up)
    leg_mass, leg_force = leg_reaction(cylinder, position, v) if cylinder.leg_inertia else (0.0, 0.0)
    return (force - leg_force) / (cylinder.mass + leg_mass)
