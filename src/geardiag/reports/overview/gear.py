"""The overview of a model of a simulated landing gear."""

from collections.abc import Iterator

from geardiag.reports.overview.common import OFTEN, Overview
from geardiag.reports.wording import counted, in_prose, in_unit

GEAR_TERMS = {
    "normal": "a healthy gear",
    "air_in_oil": "air in the oil",
    "right_throttle_blocked": "a blocked right (rod side) throttle",
    "left_throttle_blocked": "a blocked left (piston side) throttle",
    "pump_leak": "a leak in the pump",
    "actuator_leak": "a leak past the actuator's piston",
    "retraction_time": "a late retraction",
    "extension_time": "a late extension",
    "clogged_filter": "a clogged filter",
    "slow_pump": "a slow pump",
    "spool_stuck": "a stuck valve spool",
    "spool_half_open": "a half-open valve spool",
    "binding_piston": "a binding piston",
    "excess_load": "an excess load on the leg",
    "lost_precharge": "lost accumulator precharge",
    "dead_sensor": "a dead sensor",
    "stuck_sensor": "a stuck sensor",
    "swapped_sensors": "two swapped sensors",
    "misscaled_sensor": "a misscaled sensor",
}


class GearOverview(Overview):
    title = "Fault diagnosis for a landing gear's hydraulics"
    source = "simulated"

    def term(self, name: str) -> str:
        return GEAR_TERMS.get(name, name)

    def data(self) -> Iterator[str]:
        faults = "none to three faults of any size" if self.numbers else "one fault or none"
        learned, tested = self._learned_cycles, self.scores.final.accuracy.count
        yield f"It learned from {learned:,} simulated cycles (regime {self.manifest.regime}), each with {faults}."
        yield f"It was scored on {tested:,} held-out cycles, which played no part in training or choosing it."

    def misses(self) -> Iterator[str]:
        yield from self._unseen_faults()
        for _, words in self._confusions():
            yield f"It mistook {words}."
        for target, words in self._missed_numbers()[:1]:
            yield f"Of the faults that it knows, it most often misses {self.term(target.name)}: it called that {words}."
        for target in self.numbers:
            if target.hides_others_beyond is not None:
                size = in_unit(target.hides_others_beyond, target.unit)
                yield f"With {self.term(target.name)} past {size}, it cannot judge the other parts."
        yield from self._noise()
        if not self.scores.unseen:
            yield "It was tested on no other fault. It may call one unfamiliar, or give it a name that it knows."

    def _task(self) -> str:
        if not self.numbers:
            faults = in_prose(map(self.term, self.faults), "or")
            return f"From one cycle of a landing gear, it says whether the gear is healthy or has {faults}."
        return (
            "From one cycle of a landing gear, it says which parts are past their limits, by how much, and whether "
            f"the gear is late. The faults that it knows are {in_prose(map(self.term, self.faults))}."
        )

    def _unseen_faults(self) -> Iterator[str]:
        unseen = self.scores.unseen
        passed = {kind: each.not_ok.opposite for kind, each in unseen.items()}
        blamed = {kind: each.blamed for kind, each in unseen.items()}
        for lead, shares in (("It misses", passed), ("It may blame a sound part for", blamed)):
            often = sorted((kind for kind in shares if float(shares[kind]) >= OFTEN), key=lambda k: -float(shares[k]))
            if often:
                kinds = in_prose(f"{self.term(kind)} ({counted(shares[kind])} cycles)" for kind in often)
                yield f"{lead} {kinds}. It never learned {'those faults' if often[1:] else 'that fault'}."
