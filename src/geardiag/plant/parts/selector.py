"""The selector valve, with any ports and any centre."""

import math
import re
from collections.abc import Mapping
from typing import Any

from geardiag.plant.network import CENTRED, LINEAR, Gate, Network, Signal
from geardiag.plant.parts.kind import Parameter, Part, Sizing, UsualFault, Values, leak_fault
from geardiag.plant.parts.valves import WIDE_OPEN
from geardiag.plant.quantities import Quantity, disc, or_zero

USUAL = {"up": "P>A B>T", "down": "P>B A>T", "neutral": ""}
WAY = re.compile(r"(\w+) ?> ?(\w+)")
SUPPLY_PORT = "P"


class Selector(Part):
    """Each position lists the ports that it joins, as in `P>A B>T`. The spool follows the command with a lag."""

    kind = "selector"
    settings = tuple(USUAL)
    moves = ("spool",)

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self.ways = {}
        for position, text in (USUAL | self.texts).items():
            if WAY.sub("", text).strip(", "):
                raise ValueError(f'{position} must list the ports that it joins, as in "P>A B>T", not "{text}"')
            self.ways[position] = WAY.findall(text)
        self._lands = sorted({tuple(sorted(way)) for ways in self.ways.values() for way in ways})
        self.ports = tuple(sorted({port for land in self._lands for port in land}))
        rated = {
            "rated_drop": Parameter(Quantity("bar"), lambda s, _: 0.012 * s.pressure),
            "rated_flow": Parameter(Quantity("L/min"), lambda s, _: 1.5 * s.flow, spread=0.5, drawn=0.1),
        }
        seepage = Parameter(or_zero("L/min/bar", 1), lambda s, _: 5e-4 * s.conductance, 1.5, 0.5, imperfection=True)
        self.parameters = {
            **({"diameter": WIDE_OPEN} if "diameter" in entries else rated),
            "frequency": Parameter(Quantity("Hz"), 10, spread=0.9, drawn=0.2),
            "damping_ratio": Parameter(Quantity("1"), 0.8),
            "overlap": Parameter(Quantity("%", 50), 10),
            "opening": Parameter(or_zero("%", 100), 100),
            "neutral_opening": Parameter(or_zero("%", 100), 100, spread=0.5 * bool(self.ways["neutral"])),
            "supply_leak": seepage,
            "return_leak": seepage,
            "leak": Parameter(or_zero("L/min/bar", 10), 0),  # What wear adds over every land
        }

    def add_to(self, network: Network) -> None:
        v, spool = network.values[self.name], self.state(network, "spool")
        lag = v["damping_ratio"] / (math.pi * v["frequency"])  # The delay of a second-order spool
        network.add_signal(Signal(spool, lag, lag))
        gates = {
            "up": Gate(spool, v["overlap"], 1, LINEAR),
            "down": Gate(spool, -v["overlap"], -1, LINEAR),
            "neutral": Gate(spool, (1 - v["overlap"]) / 2, 0, CENTRED),
        }
        land = network.orifice(self._diameter(network))
        for position, ways in self.ways.items():
            share = v["opening"] * (v["neutral_opening"] if position == "neutral" else 1)
            edge = land._replace(area=share * land.area, gate=network.add_gate(gates[position]))
            for way in ways:
                network.add_path(self.state(network, way[0]), self.state(network, way[1]), [edge])
        for one, other in self._lands:
            seepage = v["supply_leak" if SUPPLY_PORT in (one, other) else "return_leak"]
            network.add_leak(self.state(network, one), self.state(network, other), seepage + v["leak"])

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        return [leak_fault(self, sizing, f"a leak in the {self.words}", f"the {self.words} for worn lands", 0.6)]

    def _diameter(self, network: Network) -> float:
        v = network.values[self.name]
        if "diameter" in v:
            return v["diameter"]
        speed = network.values["orifice"]["flow_coefficient"] * math.sqrt(2 * v["rated_drop"] / network.oil.density)
        return math.sqrt(v["rated_flow"] / speed / disc(1))
