"""Where the pressure comes from: pumps, the switches that stop them, and accumulators."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from geardiag.plant import network as rows
from geardiag.plant.network import Network
from geardiag.plant.parts.conditions import COMMANDS
from geardiag.plant.parts.kind import Parameter, Part, Sizing, UsualFault, Values
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import Quantity, or_zero
from geardiag.plant.spelling import no_such

UNCOMPENSATED = 1e12  # Pa: a cut-off that is never reached


class Pump(Part):
    """Fixed, unless it has a `compensator` or a `set_pressure`. It runs always, or on the commands in `forward`."""

    kind = "pump"
    settings = ("forward", "reverse")
    ports = ("in", "out")

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        forward, reverse = (_commands(self.texts.get(key, ""), key) for key in self.settings)
        forward = forward or set(COMMANDS.values()) - reverse
        self._speeds = [float((command in forward) - (command in reverse)) for command in (-1, 0, 1)]
        self._setting = next((key for key in ("compensator", "set_pressure") if key in entries), None)
        self.parameters = {
            "speed": Parameter(or_zero("rev/min", 20_000), 4000, drawn=0.01, scatter=0.1),
            "displacement": Parameter(Quantity("cc/rev"), lambda s, v: s.flow / (v["speed"] or 1), spread=0.4),
            "slip": Parameter(or_zero("L/min/bar"), lambda s, _: 0.04 * s.conductance, 0.6, drawn=0.2, scatter=0.4),
            "leak": Parameter(or_zero("mm", 20), lambda s, _: s.hole(0.015), scatter=1, imperfection=True, wears=True),
            "droop": Parameter(or_zero("%/bar", 2), lambda s, _: 0.2 / s.pressure, 0.6, drawn=0.1, optional=True),
            "rated_pressure": Parameter(or_zero("bar"), 0),  # At which it has its speed, if that droops
        }
        if self._setting:
            self.parameters["regulation_range"] = Parameter(Quantity("bar"), lambda s, _: 0.05 * s.pressure, 0.7, 0.2)
            self.parameters[self._setting] = Parameter(Quantity("bar"), self._usual_setting, 0.04, scatter=0.01)
        if self.texts:
            self.give_motor()

    def give_motor(self) -> None:
        """Let it start and stop."""
        lag = Parameter(Quantity("s", 10), 0.08, spread=0.8, drawn=0.3, scatter=0.1)
        self.moves, self.parameters = ("motor",), {**self.parameters, "spin_up": lag, "coast": lag}

    def cut_off(self, values: Values) -> float:
        """The pressure at which it delivers nothing."""
        if "set_pressure" in values:
            return values["set_pressure"] + values.get("regulation_range", 0)
        return values.get("compensator", UNCOMPENSATED)

    def add_to(self, network: Network) -> None:
        v, inlet, outlet = network.values[self.name], self.state(network, "in"), self.state(network, "out")
        motor = self.state(network, "motor") if self.moves else 0
        if motor:
            down, neutral, up = self._speeds
            network.add_signal(rows.Signal(motor, v["spin_up"], v["coast"], down, neutral, up))
        flow, regulation = v["displacement"] * v["speed"], (self.cut_off(v), v.get("regulation_range", 1.0))
        network.add_pump(rows.Pump(inlet, outlet, motor, flow, v["droop"], v["rated_pressure"], *regulation))
        network.add_leak(outlet, inlet, v["slip"])
        network.add_path(outlet, inlet, [network.orifice(v["leak"])])

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        share = values["displacement"] * values["speed"] / sizing.flow
        words = f"a leak in the {self.words}", f"the {self.words} for a leak"
        faults = [UsualFault(f"{self.name}_leak", "leak", sizing.hole(0.2 * share), sizing.hole(2 * share), *words)]
        if self._setting and self.cut_off(values) < 1.05 * sizing.relief:
            sizes = 0.9 * values[self._setting], 0.4 * values[self._setting]
            words = f"a low setting of the {self.words}", f"the compensator of the {self.words}, then any relief valve"
            faults.append(UsualFault(f"{self.name}_set_low", self._setting, *sizes, *words, size_error=0.01))
        return faults

    def _usual_setting(self, sizing: Sizing, values: Values) -> float:
        if sizing.relief < sizing.pressure:  # The supply rests on its relief valve.
            return 1.1 * sizing.pressure
        return sizing.pressure - (0.9 * values["regulation_range"] if self._setting == "set_pressure" else 0)


class PressureSwitch(Part):
    """It stops a pump at one pressure and starts it again at a lower one, always or `during` one command."""

    kind = "pressure_switch"
    settings = ("stops", "during")
    ports = ("port",)
    parameters = {
        "opens_at": Parameter(Quantity("bar"), lambda s, _: 0.9 * s.pressure, spread=0.15),
        "closes_at": Parameter(Quantity("bar"), lambda _, v: 0.8 * v["opens_at"]),
    }

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self._commands = _commands(self.texts.get("during", ""), "during") or {math.nan}

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        pumps = {name: part for name, part in parts.items() if isinstance(part, Pump)}
        self._pump = self.texts.get("stops", next(iter(pumps), ""))
        if self._pump not in pumps:
            raise ValueError(f"stops: {no_such('pump', self._pump, pumps)}")
        pumps[self._pump].give_motor()

    def problems(self, values: Values) -> Iterator[str]:
        if values["closes_at"] >= 0.98 * values["opens_at"]:
            yield "closes_at: must be below opens_at"

    def add_to(self, network: Network) -> None:
        v, motor = network.values[self.name], network.states[f"{self._pump}.motor"]
        levels = v["opens_at"], min(v["closes_at"], 0.98 * v["opens_at"])
        network.switches += [rows.Switch(self.state(network, "port"), motor, each, *levels) for each in self._commands]


class Accumulator(Part):
    kind = "accumulator"
    ports = ("port",)
    parameters = {
        "volume": Parameter(Quantity("L"), lambda s, _: s.swept, spread=0.7, drawn=0.05),
        "precharge": Parameter(or_zero("bar", 500), lambda s, _: 0.6 * s.pressure, 0.3, drawn=0.04, scatter=0.1),
        "polytropic_index": Parameter(Quantity("1", 2), 1.4, spread=0.12),
    }

    def add_to(self, network: Network) -> None:
        network.accumulators.append(rows.Accumulator(self.state(network, "port"), **network.values[self.name]))

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        words = f"lost precharge in the {self.words}", f"the precharge of the {self.words}"
        return [UsualFault(f"{self.name}_precharge_lost", "precharge", 0.5 * values["precharge"], 0, *words)]


def _commands(text: str, key: str) -> set[float]:
    words = text.casefold().replace(",", " ").split()
    if unknown := [word for word in words if word not in COMMANDS]:
        raise ValueError(f"{key}: {no_such('command', unknown[0], COMMANDS)}")
    return {COMMANDS[word] for word in words}
