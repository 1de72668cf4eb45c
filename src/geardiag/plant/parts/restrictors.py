"""Parts that resist the flow and never move: restrictors, filters, lines and other consumers."""

import math
from collections.abc import Mapping
from typing import Any

from geardiag.plant.network import Network, Passage, orifice
from geardiag.plant.parts.kind import InlinePart, Parameter, Part, Sizing, UsualFault, Values
from geardiag.plant.plumbing import TANK, Plumbing
from geardiag.plant.quantities import BAR, Quantity, disc, or_zero

RATED_VISCOSITY = 20e-6  # At which a filter's drop is stated
FRICTION_FACTOR = 0.03  # Darcy's, in a line with bends
LINE_SPEED = 6.0  # m/s at the pumps' flow, for which lines are usually sized

# A check valve in parallel, by the direction along the chain in which it opens
CHECKS = {
    key: Parameter(or_zero("mm", 50), lambda s, _: s.hole(1, 0.015), spread=0.5, drawn=0.08, optional=True)
    for key in ("check_forward", "check_back")
}


def with_checks(passage: Passage, network: Network, values: Values) -> Passage:
    if diameter := values["check_forward"] or values["check_back"]:
        direction = 1 if values["check_forward"] else -1
        return passage._replace(check_area=network.orifice(diameter).area, check_direction=direction)
    return passage


class Restrictor(InlinePart):
    """An orifice. With a check valve beside it, it meters one way only."""

    kind = "restrictor"
    parameters = {
        # A blockage is measured against the drawn diameter, so the fit holds that and moves the discharge.
        "diameter": Parameter(
            or_zero("mm", 20), lambda s, _: s.hole(s.stroke_flow / s.flow, 0.5), spread=0.5, drawn=0, scatter=0.01
        ),
        "discharge": Parameter(Quantity("1", 3), 1, spread=0.04, stands_for="diameter"),
        **CHECKS,
    }

    def passage(self, network: Network) -> Passage:
        values = network.values[self.name]
        return with_checks(network.orifice(values["diameter"], values["discharge"]), network, values)

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        limit, worst = 0.9 * values["diameter"], 0.4 * values["diameter"]
        words = f"a blocked {self.words}", f"the {self.words}"
        return [UsualFault(f"{self.name}_blocked", "diameter", limit, worst, *words, size_error=0.02, tolerance=0.5)]


class Filter(InlinePart):
    """A laminar loss, or an orifice if the file gives its equivalent diameter."""

    kind = "filter"

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self._is_suction = False
        orifice_like = {
            "diameter": Parameter(or_zero("mm", 50), lambda s, _: s.hole(1, 0.005), spread=0.3, scatter=0.1),
            "flow_coefficient": Parameter(Quantity("1", 1), 0.7),
            "critical_flow_number": Parameter(Quantity("1"), 2320),
        }
        laminar = {"drop": Parameter(Quantity("bar"), self._clean_drop, spread=0.7, drawn=0.2, scatter=0.5)}
        self.parameters = {
            **(orifice_like if "diameter" in entries else laminar),
            "rated_flow": Parameter(Quantity("L/min"), lambda s, _: s.flow),
            # What dirt adds to the drop at that flow, in the cycle's own oil, as no signal tells it from the viscosity
            "clog": Parameter(or_zero("bar"), 0),
        }

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        self._is_suction = plumbing.path_of(self.name).inlet == TANK

    def passage(self, network: Network) -> Passage:
        v = network.values[self.name]
        drop = v["clog"] + v.get("drop", 0) * network.oil.viscosity / RATED_VISCOSITY
        clean = (
            orifice(v["diameter"], v["flow_coefficient"], v["critical_flow_number"]) if "diameter" in v else Passage()
        )
        return clean._replace(resistance=drop / v["rated_flow"])

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        # A pump starves once its inlet loses most of an atmosphere.
        drops = (0.8 * BAR, 3 * BAR) if self._is_suction else (0.07 * sizing.pressure, 1.2 * sizing.pressure)
        limit, worst = (drop * values["rated_flow"] / sizing.flow for drop in drops)
        return [
            UsualFault(f"clogged_{self.name}", "clog", limit, worst, f"a clogged {self.words}", f"the {self.words}")
        ]

    def _clean_drop(self, sizing: Sizing, values: Values) -> float:
        return 0.05 * BAR if self._is_suction else 0.01 * sizing.pressure


class Line(InlinePart):
    """A pipe or hose: Poiseuille's loss, Darcy's, that of its fittings, and the oil that it holds."""

    kind = "line"
    parameters = {
        "length": Parameter(Quantity("m", 200), 3, spread=0.7, drawn=0.05),
        "bore": Parameter(Quantity("mm"), lambda s, _: math.sqrt(s.flow / LINE_SPEED / disc(1)), 0.3, drawn=0.08),
        "fittings": Parameter(or_zero("mm"), lambda _, v: 0.8 * v["bore"], spread=0.3, drawn=0.15, optional=True),
    }

    def passage(self, network: Network) -> Passage:
        v, oil = network.values[self.name], network.oil
        loss = FRICTION_FACTOR * v["length"] / v["bore"] / disc(v["bore"]) ** 2
        loss += network.orifice(v["fittings"]).area ** -2 if v["fittings"] else 0
        return Passage(
            loss**-0.5, resistance=128 * oil.density * oil.viscosity * v["length"] / math.pi / v["bore"] ** 4
        )

    def volume(self, values: Values) -> float:
        return disc(values["bore"]) * values["length"]


class Consumer(InlinePart):
    """Whatever else draws on the supply, in proportion to its pressure."""

    kind = "consumer"
    parameters = {
        "flow": Parameter(Quantity("L/min"), lambda s, _: 0.03 * s.flow, spread=0.8, drawn=0.1, scatter=0.5),
        "rated_pressure": Parameter(Quantity("bar"), lambda s, _: s.pressure),
    }

    def passage(self, network: Network) -> Passage:
        values = network.values[self.name]
        return Passage(resistance=values["rated_pressure"] / values["flow"])
