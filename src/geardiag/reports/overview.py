"""What a model is for, how good it is, on what data, and what it misses. The report and the card open with these."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from geardiag.evaluation.results import ModelScores, NoveltyScores, Results
from geardiag.evaluation.shares import Share
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.models.candidate import Candidate, Record
from geardiag.plant.parameters import load_plant
from geardiag.plant.variation import Fault
from geardiag.reports.wording import counted, in_prose, in_range, in_unit, with_interval
from geardiag.settings.layout import PACKAGES
from geardiag.settings.params import Params

OFTEN = 0.1  # The share of a fault's cycles from which a failing is worth a sentence
MOST_CONFUSIONS = 3

SPLITS_IN_WORDS = {
    "by group": "in whole groups, so the score is for groups that it has never seen",
    "in recorded order within each class": "as the last recorded, so the score does not show transfer to another unit",
}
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


class Outcome(NamedTuple):
    name: str
    share: Share
    meaning: str


@dataclass(frozen=True)
class Overview:
    """One model in plain sentences. They are text, which a page or a card must still escape."""

    manifest: Manifest
    record: Record
    scores: ModelScores
    novelty: NoveltyScores
    split: str
    faults: Mapping[str, Fault]  # The simulated ones, by name

    @classmethod
    def of(cls, candidate: Candidate, results: Results, params: Params) -> Self:
        """For a model of the pipeline in the current folder."""
        manifest, record = Manifest.load(PACKAGES / candidate.name), candidate.record
        faults = load_plant(Path(params.simulate.plant)).faults_in(manifest.regime) if params.simulate else {}
        novelty = results.novelty[record.parameters["dataset"]]
        return cls(manifest, record, results.models[candidate.name], novelty, results.split, faults)

    @property
    def title(self) -> str:
        if self.manifest.regime:
            return "Fault diagnosis for a landing gear's hydraulics"
        return "Diagnosis from labelled recordings" if self.manifest.targets else "Departures from healthy cycles"

    @property
    def classes(self) -> list[Target]:
        return [target for target in self.manifest.targets if target.is_class]

    @property
    def numbers(self) -> list[Target]:
        return [target for target in self.manifest.targets if not target.is_class]

    @property
    def scored_cycles(self) -> str:
        """As in `2,000 simulated cycles`."""
        return f"{self.scores.final.accuracy.count:,} {'simulated' if self.manifest.regime else 'recorded'} cycles"

    def term(self, name: str) -> str:
        """A gear's fault in words. Users' own names stay as they are."""
        return GEAR_TERMS.get(name, name) if self.manifest.regime else name

    def sizes_tested(self, name: str) -> str:
        """The true sizes of a number, or of a simulated class of fault. Other names have none."""
        if sizes := self.scores.sizes.get(name):
            return in_range(sizes.smallest, sizes.largest, self.scores.final.numbers[name].unit)
        if fault := self.faults.get(name):
            return in_range(min(fault.faulty), max(fault.faulty), fault.unit)
        return ""

    def purpose(self) -> Iterator[str]:
        """What it answers, and from which sensors."""
        if not self.manifest.targets:
            yield "It calls a machine's cycle ok if it is like the healthy ones, or else unfamiliar, and says why."
        elif self.manifest.regime and self.numbers:
            yield (
                "From one cycle of a landing gear, it says which parts are past their limits, by how much, and whether "
                f"the gear is late. The faults that it knows are {in_prose(map(self.term, self.faults))}."
            )
        elif self.manifest.regime:
            faults = in_prose(map(self.term, self.faults), "or")
            yield f"From one cycle of a landing gear, it says whether the gear is healthy or has {faults}."
        else:
            yield f"From one cycle of a machine, it tells {in_prose(map(_answer, self.manifest.targets))}."
        rate, window = self.manifest.rate, self.manifest.window
        samples = " to ".join(dict.fromkeys(f"{end:,}" for end in (window.shortest, window.longest)))
        channels = in_prose(channel.label for channel in self.manifest.channels)
        yield f"It reads {channels}, in cycles of {samples} samples{f' at {rate:g} Hz' if rate else ''}."

    def outcomes(self) -> list[Outcome]:
        """What became of the scored cycles. With no class and no limit, an answer is neither right nor wrong."""
        status, limited = self.scores.status, any(target.limit is not None for target in self.numbers)
        if not (self.classes or limited):
            return []
        outcomes = [
            Outcome("right", status.right, "It gave an answer, with no mistake."),
            Outcome("plainly wrong", status.wrong, "It gave an answer, with at least one mistake."),
            Outcome("undetermined", status.undetermined, "It could not tell on which side of a limit the cycle lay."),
            Outcome("unfamiliar", status.unfamiliar, "It warned that the cycle was unlike those that it knows."),
        ]
        if status.refused.hits:
            outcomes.append(Outcome("refused", status.refused, "The cycle was too short or too long for it."))
        return [each for each in outcomes if limited or each.name != "undetermined"]

    def on_recordings(self) -> Iterator[str]:
        """How a model of a fitted plant did on its gear's own recordings."""
        if not (scores := self.scores.recorded):
            return
        yield _false_alarms(scores.false_alarms, "healthy recordings of this gear that were kept out of the fit")
        if scores.accuracy and scores.accuracy.count:
            yield f"On the labelled recordings, condition is right in {with_interval(scores.accuracy)}."
        if scores.missed_faults and scores.missed_faults.count:
            yield f"Of the recorded faults it calls {with_interval(scores.missed_faults)} ok."

    def quality(self) -> Iterator[str]:
        """The scores that the outcomes leave out: missed faults, false alarms, and each target's."""
        scores, final = self.scores, self.scores.final
        if not self.manifest.targets:
            yield _false_alarms(final.accuracy.opposite, "healthy test cycles")
            yield "How many faults it finds is not known, because it was given none to test on."
        for truth, shares in reversed(final.by_truth.items()):
            yield _mistaken_health(truth, shares)
        for target in self.classes:
            subject = "the worst part" if target.parts else f"the right {target.name}"
            yield f"It names {subject} in {with_interval(final.classes[target.name].accuracy)}."
        for name, each in final.numbers.items() if not self.manifest.regime else ():
            sizes = self.sizes_tested(name)
            yield f"{name} is off by {in_unit(each.error_in_unit, each.unit)} on average, over true values of {sizes}."
        if groups := final.accuracy.groups:
            yield f"These cycles come from {_groups(groups)}, and the intervals allow for how few that is."
        if scores.pooled and scores.pooled.accuracy.groups:
            yield (
                f"Together with its answers out of fold, from {_groups(scores.pooled.accuracy.groups)} in all, every "
                f"answer is right in {with_interval(scores.pooled.accuracy)}."
            )

    def data(self) -> Iterator[str]:
        """What it learned from, and what it was scored on."""
        learned, tested = self.scores.training_cycles, self.scores.final.accuracy.count
        if not self.record.history:  # A network draws its `max_cycles` afresh in each epoch.
            learned = min(learned, self.record.recipe.max_cycles or learned)
        if self.manifest.regime:
            faults = "none to three faults of any size" if self.numbers else "one fault or none"
            yield f"It learned from {learned:,} simulated cycles (regime {self.manifest.regime}), each with {faults}."
            yield f"It was scored on {tested:,} held-out cycles, which played no part in training or choosing it."
            return
        if self.manifest.targets:
            yield f"It learned from {learned:,} recorded cycles."
            yield f"It was scored on {tested:,} test cycles, which played no part in training or choosing it."
        else:
            yield f"It learned from {learned:,} recorded cycles, all taken to be healthy."
            yield f"Its false alarms were counted on {tested:,} others."
        yield f"The test cycles were set aside {SPLITS_IN_WORDS.get(self.split, self.split)}."

    def misses(self) -> Iterator[str]:
        """What it is known to get wrong, and what it cannot know."""
        if not self.manifest.targets:
            yield "It names no fault. An unfamiliar cycle may be a fault, a bad sensor or only a new way of running."
            yield "It misses a fault that changes the signals no more than the healthy cycles differ among themselves."
        yield from self._unseen_faults()
        yield from self._confusions()
        yield from self._numbers_missed()
        yield from self._harm_of_noise()
        if self.classes and not self.scores.unseen:
            yield "It was tested on no other condition. It may call one unfamiliar, or give it a name that it knows."

    def _unseen_faults(self) -> Iterator[str]:
        unseen = self.scores.unseen
        passed = {kind: each.not_ok.opposite for kind, each in unseen.items()}
        blamed = {kind: each.blamed for kind, each in unseen.items()}
        for lead, shares in (("It misses", passed), ("It may blame a sound part for", blamed)):
            often = sorted((kind for kind in shares if float(shares[kind]) >= OFTEN), key=lambda k: -float(shares[k]))
            if often:
                kinds = in_prose(f"{self.term(kind)} ({counted(shares[kind])} cycles)" for kind in often)
                yield f"{lead} {kinds}. It never learned {'those faults' if often[1:] else 'that fault'}."

    def _harm_of_noise(self) -> Iterator[str]:
        """The least noise that clearly costs it many answers, if any does."""
        usual = float(self.scores.final.accuracy)
        for level in sorted(self.scores.noise, key=float):
            noisy = self.scores.noise[level].accuracy
            # The same groups are on both sides, so only the count of cycles leaves doubt.
            if Share.of(np.arange(noisy.count) < noisy.hits).interval[1] < usual - OFTEN:
                harm = "gave a wrong answer or none in" if self.manifest.targets else "raised a false alarm in"
                yield f"With added sensor noise of {level}% of full scale, it {harm} {counted(noisy.opposite)} cycles."
                return

    def _confusions(self) -> Iterator[str]:
        """The commonest mistakes in naming a class. One that follows from the parts' sizes is judged through those."""
        mistakes = [
            (count, target, truth, answer, scores.recall[target.classes[truth]].count)
            for target in self.classes
            if not target.parts
            for scores in [self.scores.final.classes[target.name]]
            for (truth, answer), count in np.ndenumerate(scores.confusion)
            if count and truth != answer
        ]
        for count, target, truth, answer, cycles in sorted(mistakes, key=lambda each: -each[0])[:MOST_CONFUSIONS]:
            prefix = "" if self.manifest.regime else f"{target.name} "
            true, given = (self.term(target.classes[n]) for n in (truth, answer))
            yield f"It mistook {prefix}{true} for {given} in {count:,} of {cycles:,} cycles."

    def _numbers_missed(self) -> Iterator[str]:
        scores = self.scores.final.numbers
        missed = {t: share for t in self.numbers if (share := scores[t.name].missed_faults) and share.hits}
        for target in sorted(missed, key=lambda t: -float(missed[t]))[: 1 if self.manifest.regime else None]:
            worst = self.scores.sizes[target.name].worst_missed
            assert worst is not None
            lead = f"Of the faults that it knows, it most often misses {self.term(target.name)}: it called that"
            yield (
                f"{lead if self.manifest.regime else f'It called {target.name}'} ok in {counted(missed[target])} "
                f"cycles past the limit of {target.limit:g}, at worst at {in_unit(worst, target.unit, digits=4)}."
            )
        for target in self.numbers:
            if target.hides_others_beyond is not None:
                size = in_unit(target.hides_others_beyond, target.unit)
                yield f"With {self.term(target.name)} past {size}, it cannot judge the other parts."
            unsettled = scores[target.name].undetermined_faults
            if unsettled and float(unsettled) >= OFTEN and not self.manifest.regime:
                yield f"It gives no verdict on {target.name} in {counted(unsettled)} cycles that are past the limit."
            if target.open_ended and not self.manifest.regime:
                yield f"It learned {target.name} from {target.span_in_words}, and gives no estimate beyond that."
            if target.saw_no_fault:
                yield f"It has seen no cycle past the limit of {target.limit:g} in {target.name}."


def _groups(count: int) -> str:
    return "one group" if count == 1 else f"{count:,} groups"


def _false_alarms(alarms: Share, cycles: str) -> str:
    return (
        f"It raised a false alarm in {counted(alarms)} {cycles}. "
        f"These alone show, with 95% confidence, that the rate is under {alarms.interval[1]:.1%}."
    )


def _mistaken_health(truth: str, statuses: Mapping[str, Share]) -> str:
    """How many of the `healthy` or the `faulty` cycles were taken for the other, beside those with no answer."""
    if not statuses["ok"].count:
        return f"No {truth} cycle was among them."
    unanswered = sum(statuses[status].hits for status in ("undetermined", "unfamiliar", "refused"))
    rest = f", and gave no answer for {unanswered:,}" if unanswered else ""
    if truth == "healthy":
        return f"False alarms: it called {counted(statuses['fault'])} healthy cycles faulty{rest}."
    passed = max(statuses["ok"], statuses["known"], key=float)
    return f"Missed faults: it let {counted(passed)} faulty cycles pass{rest}."


def _answer(target: Target) -> str:
    """What a model says about a user's target."""
    if target.is_class:
        return f"the {target.name} ({in_prose(target.classes, 'or')})"
    limit = "" if target.limit is None else f", with a limit of {target.limit:g}"
    return f"the {target.name} (a number{f' in {target.unit}' if target.unit else ''}{limit})"
