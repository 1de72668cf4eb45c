"""Valves in a line: check, relief, sequence, pilot and solenoid valves."""

from collections.abc import Mapping
from typing import Any

from geardiag.plant.network import LINEAR, Gate, Network, Passage, Signal
from geardiag.plant.parts.conditions import Condition
from geardiag.plant.parts.kind import InlinePart, Parameter, Part, Sizing, UsualFault, Values, leak_fault
from geardiag.plant.parts.restrictors import CHECKS, with_checks
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import BAR, Quantity, or_zero

SEATED = 0.02  # Of a seat's travel. A lag never quite ends, and a shut valve must be tight.
WIDE_OPEN = Parameter(or_zero("mm", 50), lambda s, _: s.hole(1, 0.015), spread=0.5, drawn=0.08)


class CheckValve(InlinePart):
    kind = "check_valve"

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self._feeds_pump = False
        cracking = Parameter(or_zero("bar"), lambda *_: (0.03 if self._feeds_pump else 0.4) * BAR)
        self.parameters = {"diameter": WIDE_OPEN, "cracking_pressure": cracking}

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        outlet = plumbing.path_of(self.name).outlet
        self._feeds_pump = any(port.endswith((".in", ".out")) for port in plumbing.ports_at(outlet))

    def passage(self, network: Network) -> Passage:
        values = network.values[self.name]
        return network.orifice(values["diameter"])._replace(one_way=1, cracking_pressure=values["cracking_pressure"])


class ReliefValve(InlinePart):
    kind = "relief_valve"
    parameters = {
        "cracking_pressure": Parameter(Quantity("bar"), lambda s, _: 1.1 * s.pressure, spread=0.1, scatter=0.01),
        "gradient": Parameter(Quantity("L/min/bar"), lambda s, _: 20 * s.conductance, spread=0.8, drawn=0.2),
    }

    def passage(self, network: Network) -> Passage:
        values = network.values[self.name]
        return Passage(resistance=1 / values["gradient"], one_way=1, cracking_pressure=values["cracking_pressure"])

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        setting = values["cracking_pressure"]
        if setting > sizing.compensator:  # It only stands by, and a low one would look just like a low compensator.
            return []
        words = f"a low setting of the {self.words}", f"the setting of the {self.words}"
        return [UsualFault(f"{self.name}_set_low", "cracking_pressure", 0.9 * setting, 0.4 * setting, *words, 0.01)]


class SequenceValve(InlinePart):
    """It opens by a cylinder's travel, or on a command."""

    kind = "sequence_valve"
    settings = ("opens",)
    parameters = {
        "diameter": WIDE_OPEN,
        "bypass": Parameter(or_zero("%", 100), 10, spread=0.5, optional=True),  # Of its area, while it is shut
        **CHECKS,
    }

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        if "opens" not in self.texts:
            raise ValueError('needs opens, as in opens = "door > 95 %"')
        self.opens = Condition(self, "opens")

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        self.opens.check(parts, plumbing)

    def passage(self, network: Network) -> Passage:
        values = network.values[self.name]
        passage = network.orifice(values["diameter"])
        gated = passage._replace(gate=self._gate(network), shut_area=values["bypass"] * passage.area)
        return with_checks(gated, network, values)

    def _gate(self, network: Network) -> int:
        return self.opens.gate(network)


class PilotValve(SequenceValve):
    """A seat that a pilot pressure opens, as in a shuttle. It holds pressure for long, so its leak shows."""

    kind = "pilot_valve"
    moves = ("seat",)
    parameters = {
        **SequenceValve.parameters,
        "lag": Parameter(Quantity("s", 10), 0.02, spread=1, drawn=0.3),
        "leak": Parameter(
            or_zero("L/min/bar", 10), lambda s, _: 2e-4 * s.conductance, 2, scatter=1, imperfection=True, wears=True
        ),
    }

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        super().connect(parts, plumbing)
        self._path = plumbing.path_of(self.name)

    def add_to(self, network: Network) -> None:
        ends = network.states[self._path.inlet], network.states[self._path.outlet]
        values = network.values[self.name]
        network.add_leak(*ends, values["leak"])
        network.add_signal(Signal(self.state(network, "seat"), values["lag"], 0, gate=self.opens.gate(network)))

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        return [leak_fault(self, sizing, f"a leak in the {self.words}", f"the seat of the {self.words}", 0.6)]

    def _gate(self, network: Network) -> int:
        return network.add_gate(Gate(self.state(network, "seat"), SEATED, 1, LINEAR))
