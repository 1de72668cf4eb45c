"""The overview of a model of a simulated landing gear."""

from collections.abc import Iterator

from geardiag.plant.unseen_faults import KINDS as UNSEEN_KINDS
from geardiag.reports.overview.common import OFTEN, Overview
from geardiag.reports.wording import counted, in_prose, in_unit

GEAR_TERMS = {
    "normal": "a healthy gear",
    "retraction_time": "a late retraction",
    "extension_time": "a late extension",
    **{name: kind.description for name, kind in UNSEEN_KINDS.items()},
}


class GearOverview(Overview):
    title = "Fault diagnosis for a landing gear's hydraulics"
    source = "simulated"

    def term(self, name: str) -> str:
        return self.faults[name].description if name in self.faults else GEAR_TERMS.get(name, name)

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
        for one, others in self.manifest.look_alikes.items():
            if later := [other for other in others if other > one]:
                yield f"It can mix up {self.term(one)} with {in_prose(map(self.term, later), 'or')}."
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
