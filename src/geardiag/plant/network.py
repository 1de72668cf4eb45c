"""A circuit as tables of numbers, in SI units. Parts add rows, and the compiled equations loop over them.

The state is a vector: the pressures of the atmosphere, the tank and each junction, then whatever else the parts move.
Its rate of change is a sum of terms. Each term is one number, such as a flow, that acts on a few states.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

ATMOSPHERE, TANK, FIRST_JUNCTION = range(3)  # States
PATH, PUMP, ACCELERATION, MOTION, LOCK_ACTUATOR, SIGNAL = range(6)  # Kinds of term
SMOOTH, LINEAR, CENTRED = range(3)  # Shapes of gate. The last opens as a state nears 0 from either side.
NO_GATE = 0
MOST_INPUTS = 8  # States that one term may depend on


class Gate(NamedTuple):
    """An opening from 0 to 1, as a state goes from one value to another."""

    state: int
    shut_at: float
    open_at: float
    shape: int = SMOOTH


class Passage(NamedTuple):
    """One of the losses in a row that make a path. Areas include the flow coefficient."""

    area: float = math.inf
    critical_flow_number: float = 0.0  # For that area. Under it the jet is laminar.
    resistance: float = 0.0  # The laminar drop for each unit of flow
    one_way: float = 0.0  # 1 if oil passes only forwards
    cracking_pressure: float = 0.0
    check_area: float = 0.0  # Of a check valve beside it
    check_direction: float = 0.0  # 1 if that opens forwards, and -1 if backwards
    gate: int = NO_GATE
    shut_area: float = 0.0
    taper: float = 1.0  # The power of the area that follows the gate's opening in a straight line


class Pump(NamedTuple):
    inlet: int
    outlet: int
    motor: int  # The state of its speed, from -1 to 1, or 0 if it always runs
    flow: float
    droop: float  # The share of the speed that is lost for each pascal
    rated_pressure: float  # At which `flow` holds
    cut_off: float  # Where the compensator stops the flow
    regulation_range: float


class Cylinder(NamedTuple):
    """Its position is a share of its stroke, and its speed is the next state."""

    position: int
    driving: int  # The junction that moves it away from 0
    opposing: int
    driving_area: float
    opposing_area: float
    stroke: float
    mass: float
    friction: float
    stiction: float
    viscous_friction: float
    load: float
    tilt: float
    bow: float
    twist: float
    stop_stiffness: float
    stop_damping: float
    lock_play: float
    lock_grip: float
    downlock: int  # The gate that lets it go, if there is a lock
    uplock: int
    leg_inertia: float = 0.0
    leg_weight: float = 0.0  # Its moment when level
    leg_drag: float = 0.0  # Its moment with the leg down
    sine: float = 1.0  # Of half the leg's swing
    cosine: float = 0.0
    is_down: float = 0.0  # Whether it has reached that lock. Set as the equations are solved
    is_up: float = 0.0


class LockActuator(NamedTuple):
    position: int
    driving: int
    opposing: int
    driving_area: float
    opposing_area: float
    load: float
    forward_port: float  # The area that loses as much as its ports do, for the flow into it
    backward_port: float
    critical_flow_number: float


class Signal(NamedTuple):
    """A state that follows the lever with a lag, such as a spool or a motor's speed, or else follows a gate."""

    state: int
    rise_time: float
    fall_time: float
    when_down: float = -1.0
    when_neutral: float = 0.0
    when_up: float = 1.0
    gate: int = NO_GATE
    target: float = 0.0  # Set as the equations are solved


class Switch(NamedTuple):
    """It holds a signal at 0 from one pressure until the pressure has fallen to another."""

    junction: int
    stops: int  # The signal's state
    command: float  # Under which it acts, or NaN for any
    opens_at: float
    closes_at: float
    is_open: float = 0.0  # Set as the equations are solved


class Accumulator(NamedTuple):
    junction: int
    volume: float
    precharge: float
    polytropic_index: float


class Oil(NamedTuple):
    density: float
    bulk_modulus: float
    air_content: float
    viscosity: float


class Tables(NamedTuple):
    """What the compiled equations read. The first nine are record arrays, with the fields of the rows above."""

    terms: np.ndarray
    gates: np.ndarray
    passages: np.ndarray
    pumps: np.ndarray
    cylinders: np.ndarray
    lock_actuators: np.ndarray
    signals: np.ndarray
    switches: np.ndarray
    accumulators: np.ndarray
    oil: Oil
    volumes: np.ndarray  # By junction's state, less what the pistons sweep
    compliances: np.ndarray  # Likewise: the volume that its walls gain for each pascal
    capacitances: np.ndarray  # Likewise: room for the equations to work in


TERM = np.dtype(
    [
        ("kind", np.uint32),
        ("first", np.uint32),  # Its rows in the table of its kind
        ("stop", np.uint32),
        ("input_count", np.uint32),
        ("inputs", np.uint32, MOST_INPUTS),
        ("targets", np.uint32, 3),
        ("weights", np.float64, 3),
    ]
)
_DTYPES = {
    row: np.dtype(
        [(name, np.uint32 if kind is int else np.float64) for name, kind in row.__annotations__.items()], True
    )
    for row in (Gate, Passage, Pump, Cylinder, LockActuator, Signal, Switch, Accumulator)
}


class Network:
    """Gathers the rows of one gear. `states` gives the index of each junction, port and moving thing by its name."""

    def __init__(self, states: Mapping[str, int], junctions: int, values: Mapping[str, Mapping[str, float]]) -> None:
        self.states, self.values = states, values
        self.oil = Oil(*(values["oil"][name] for name in Oil._fields))
        self.volumes, self.compliances = np.zeros((2, FIRST_JUNCTION + junctions))
        self.switches: list[Switch] = []
        self.accumulators: list[Accumulator] = []
        self._terms: list[tuple] = []
        self._gates = [Gate(ATMOSPHERE, -1.0, 0.0)]
        self._passages: list[Passage] = []
        self._pumps: list[Pump] = []
        self._cylinders: list[Cylinder] = []
        self._lock_actuators: list[LockActuator] = []
        self._signals: list[Signal] = []

    def orifice(self, diameter: float, discharge: float = 1.0) -> Passage:
        """A sharp orifice. `discharge` multiplies the usual flow coefficient."""
        usual = self.values["orifice"]
        return orifice(diameter, discharge * usual["flow_coefficient"], usual["critical_flow_number"])

    def add_gate(self, gate: Gate) -> int:
        self._gates.append(gate)
        return len(self._gates) - 1

    def add_path(self, inlet: int, outlet: int, passages: Sequence[Passage]) -> None:
        if any(not (each.area or each.check_area) for each in passages):
            return
        gates = [self._gates[each.gate].state for each in passages if each.gate]
        rows = len(self._passages), len(self._passages) + len(passages)
        self._passages += passages
        self._add_term(PATH, rows, [inlet, outlet, *gates], (inlet, outlet, 0), (-1, 1, 0))

    def add_leak(self, inlet: int, outlet: int, conductance: float) -> None:
        if conductance:
            self.add_path(inlet, outlet, [Passage(resistance=1 / conductance)])

    def add_pump(self, pump: Pump) -> None:
        ports = pump.inlet, pump.outlet
        self._add_term(PUMP, _append(self._pumps, pump), [*ports, pump.motor], (*ports, 0), (-1, 1, 0))

    def add_cylinder(self, cylinder: Cylinder) -> None:
        rows, speed = _append(self._cylinders, cylinder), cylinder.position + 1
        locks = [self._gates[lock].state for lock in (cylinder.downlock, cylinder.uplock)]
        inputs = [cylinder.driving, cylinder.opposing, cylinder.position, speed, *locks]
        self._add_term(ACCELERATION, rows, inputs, (speed, 0, 0), (1, 0, 0))
        self._add_term(MOTION, rows, [speed], *_swept_by(cylinder, cylinder.stroke))

    def add_lock_actuator(self, actuator: LockActuator, stroke: float) -> None:
        inputs = [actuator.driving, actuator.opposing, actuator.position]
        self._add_term(LOCK_ACTUATOR, _append(self._lock_actuators, actuator), inputs, *_swept_by(actuator, stroke))

    def add_signal(self, signal: Signal) -> None:
        inputs = [signal.state, self._gates[signal.gate].state]
        self._add_term(SIGNAL, _append(self._signals, signal), inputs, (signal.state, 0, 0), (1, 0, 0))

    def tables(self) -> Tables:
        rows = [self._gates, self._passages, self._pumps, self._cylinders, self._lock_actuators, self._signals]
        rows += [self.switches, self.accumulators]
        arrays = (np.array(each, dtype) for each, dtype in zip(rows, _DTYPES.values(), strict=True))
        room = np.empty_like(self.volumes)
        return Tables(np.array(self._terms, TERM), *arrays, self.oil, self.volumes, self.compliances, room)  # type: ignore[call-arg, arg-type]

    def _add_term(self, kind: int, rows: tuple[int, int], inputs: list[int], targets: tuple, weights: tuple) -> None:
        varying = [state for state in dict.fromkeys(inputs) if state >= FIRST_JUNCTION]
        padded = varying + [0] * (MOST_INPUTS - len(varying))
        self._terms.append((kind, *rows, len(varying), padded, targets, weights))


def orifice(diameter: float, flow_coefficient: float, critical_flow_number: float) -> Passage:
    area = flow_coefficient * math.pi / 4 * diameter**2
    return Passage(area, critical_flow_number * math.sqrt(flow_coefficient))


def _append(table: list, row: tuple) -> tuple[int, int]:
    table.append(row)
    return len(table) - 1, len(table)


def _swept_by(piston: Cylinder | LockActuator, stroke: float) -> tuple[tuple, tuple]:
    """The states that a piston's speed changes, and by how much."""
    return (piston.driving, piston.opposing, piston.position), (-piston.driving_area, piston.opposing_area, 1 / stroke)
