"""What every gear has once, each under its own heading of the file; and its junctions and sensors."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from geardiag.plant.network import ATMOSPHERE, Network, Signal
from geardiag.plant.parts.kind import Parameter, Part, Sizing, UsualFault, Values
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import LONGEST_CYCLE, NEVER, Quantity, or_zero, signed
from geardiag.plant.spelling import no_such

ZERO_ERROR, GAIN_ERROR = 0.0025, 0.005  # A usual sensor's deviations, as shares of its range and of its reading
HIGHEST_OF = "max of "


class Oil(Part):
    kind = "oil"
    parameters = {
        "density": Parameter(Quantity("kg/m3"), 860, spread=0.05, drawn=0.01),
        "bulk_modulus": Parameter(Quantity("bar"), 15_000, spread=0.1, drawn=0.1),
        "air_content": Parameter(or_zero("%", 50), 1, spread=0.2, scatter=1, wears=True),
        "viscosity": Parameter(Quantity("cSt"), 22, spread=0.4, drawn=0.3, scatter=1),
    }

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        return [UsualFault("air_in_oil", "air_content", 0.05, 0.18, "air in the oil", "the oil for air", 0.12)]


class Orifice(Part):
    """What all orifices share."""

    kind = "orifice"
    parameters = {
        "flow_coefficient": Parameter(Quantity("1", 1), 0.68, spread=0.05),
        "critical_flow_number": Parameter(Quantity("1"), 800, spread=0.6, drawn=0.2),
    }


class Tank(Part):
    kind = "tank"
    parameters = {"pressure": Parameter(or_zero("bar", 50), 0, 0.004, drawn=0.002, scale=lambda s, _: s.pressure)}


class Supply(Part):
    """How the supply starts: at a pressure, and so many seconds before the first command."""

    kind = "supply"
    parameters = {
        "initial_pressure": Parameter(or_zero("bar"), 0, spread=0.03, scatter=0.02),
        "run_up": Parameter(or_zero("s", LONGEST_CYCLE), lambda s, v: 0 if v["initial_pressure"] else s.seconds),
    }


class Lever(Part):
    """The file lists its times under `commands`."""

    kind = "lever"
    parameters = {
        **{
            f"{command}_time": Parameter(Quantity("s", LONGEST_CYCLE), NEVER)
            for command in ("up", "neutral", "down", "rest")
        },
        "lead_time": Parameter(or_zero("s", LONGEST_CYCLE), 0),
        "release_time": Parameter(signed("s", LONGEST_CYCLE), NEVER),
        "lag": Parameter(Quantity("s", 10), 0.04),  # Of the locks and valves that a command works
    }

    def work_valves(self) -> None:
        """Give it the state that solenoids and locks follow."""
        self.moves = ("command",)
        self.parameters = {**self.parameters, "lag": replace(self.parameters["lag"], spread=0.8)}

    def add_to(self, network: Network) -> None:
        if self.moves:
            lag = network.values[self.name]["lag"]
            network.add_signal(Signal(self.state(network, "command"), lag, lag))


class Cycle(Part):
    kind = "cycle"
    parameters = {
        "duration": Parameter(Quantity("s", LONGEST_CYCLE), 32),
        "rate": Parameter(Quantity("Hz"), 100),
        "sensor_lag": Parameter(or_zero("s", 10), lambda _, v: 0.4 / v["rate"], spread=1, drawn=0.2, imperfection=True),
        "seizure_time": Parameter(or_zero("s", LONGEST_CYCLE), NEVER),  # From then on, commands are ignored.
        "leak_age": Parameter(or_zero("s", LONGEST_CYCLE), NEVER),  # So long before the cycle, its leaks began.
    }


class Manual(Part):
    """The times after which a gear is late. At 0 they are those of the nominal gear."""

    kind = "manual"
    parameters = {
        "retraction_time": Parameter(or_zero("s"), 0),
        "extension_time": Parameter(or_zero("s"), 0),
        "allowance": Parameter(Quantity("s"), 1),
    }


class Junction(Part):
    """The oil where paths meet. It needs an entry only to state its volume."""

    kind = "junction"

    def __init__(self, name: str, entries: Mapping[str, Any], is_chamber: bool = False) -> None:
        super().__init__(name, entries)
        quantity = or_zero("L") if is_chamber else Quantity("L")
        self.parameters = {
            "volume": Parameter(quantity, lambda s, _: 0.03 * s.swept, spread=1, drawn=0.1, imperfection=is_chamber),
            "leak": Parameter(or_zero("mm", 20), 0),
        }

    def add_to(self, network: Network) -> None:
        values, junction = network.values[self.name], network.states[self.name]
        network.volumes[junction] += values["volume"]
        network.add_path(junction, ATMOSPHERE, [network.orifice(values["leak"])])


class Sensor(Part):
    """It reads the travel of the cylinder that it is `at`, the pressure of a junction, or the highest of several."""

    kind = "sensor"
    settings = ("at",)
    unit: str

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        self.places = [each.strip() for each in self.texts.get("at", "").removeprefix(HIGHEST_OF).split(",")]
        pistons = [name for name, part in parts.items() if "position" in part.moves]
        self.unit = "m" if len(self.places) == 1 and self.places[0] in pistons else "bar"
        for place in self.places if self.unit == "bar" else ():
            if place not in plumbing.at:
                raise ValueError(no_such("junction or cylinder", place, [*plumbing.at, *pistons]))
        self.parameters = {
            "full_scale": Parameter(Quantity(self.unit), self._usual_range),
            "gain": Parameter(Quantity("1", least=-math.inf), 1, GAIN_ERROR, GAIN_ERROR, 1.6 * GAIN_ERROR, _one),
            "zero": Parameter(signed(self.unit), 0, ZERO_ERROR, ZERO_ERROR, 1.6 * ZERO_ERROR, _full_scale),
        }

    def _usual_range(self, sizing: Sizing, values: Values) -> float:
        return sizing.strokes[self.places[0]] if self.unit == "m" else sizing.pressure


def _one(sizing: Sizing, values: Values) -> float:
    return 1.0


def _full_scale(sizing: Sizing, values: Values) -> float:
    return values["full_scale"]
