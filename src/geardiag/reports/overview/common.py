"""What the overviews of all sorts of project say alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from geardiag.evaluation.results import DetectorScores, ModelScores
from geardiag.evaluation.shares import Share
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.models.candidate import Record
from geardiag.plant.faults import Fault
from geardiag.reports.wording import counted, in_prose, in_range, in_unit, with_interval

OFTEN = 0.1  # The share of a fault's cycles from which a failing is worth a sentence
MOST_CONFUSIONS = 3


class Tally(NamedTuple):
    name: str
    share: Share
    meaning: str


@dataclass(frozen=True)
class Overview(ABC):
    """One model in plain sentences. They are text, which a page or a card must still escape."""

    title: ClassVar[str]
    source: ClassVar[str]  # Of its cycles, as an adjective
    harm_of_noise: ClassVar[str] = "gave a wrong answer or none in"

    manifest: Manifest
    record: Record
    scores: ModelScores
    detector: DetectorScores
    split: str
    faults: Mapping[str, Fault]  # The simulated ones, by name

    @property
    def classes(self) -> list[Target]:
        return [target for target in self.manifest.targets if target.is_class]

    @property
    def numbers(self) -> list[Target]:
        return [target for target in self.manifest.targets if not target.is_class]

    @property
    def scored_cycles(self) -> str:
        """As in `2,000 simulated cycles`."""
        return f"{self.scores.final.accuracy.count:,} {self.source} cycles"

    def term(self, name: str) -> str:
        """A fault in words. Users' own names stay as they are."""
        return name

    def sizes_tested(self, name: str) -> str:
        """The true sizes of a number, or of a simulated class of fault. Other names have none."""
        if sizes := self.scores.sizes.get(name):
            return in_range(sizes.smallest, sizes.largest, self.scores.final.numbers[name].unit)
        if fault := self.faults.get(name):
            return in_range(min(fault.faulty), max(fault.faulty), fault.unit)
        return ""

    def purpose(self) -> Iterator[str]:
        """What it answers, and from which sensors."""
        yield self._task()
        rate, window = self.manifest.rate, self.manifest.window
        samples = " to ".join(dict.fromkeys(f"{end:,}" for end in (window.shortest, window.longest)))
        channels = in_prose(channel.label for channel in self.manifest.channels)
        yield f"It reads {channels}, in cycles of {samples} samples{f' at {rate:g} Hz' if rate else ''}."

    def outcomes(self) -> list[Tally]:
        """What became of the scored cycles. With no class and no limit, an answer is neither right nor wrong."""
        status, limited = self.scores.status, any(target.limit is not None for target in self.numbers)
        if not (self.classes or limited):
            return []
        outcomes = [
            Tally("right", status.right, "It gave an answer, with no mistake."),
            Tally("plainly wrong", status.wrong, "It gave an answer, with at least one mistake."),
            Tally("undetermined", status.undetermined, "It could not tell on which side of a limit the cycle lay."),
            Tally("unfamiliar", status.unfamiliar, "It warned that the cycle was unlike those that it knows."),
        ]
        if status.refused.hits:
            outcomes.append(Tally("refused", status.refused, "The cycle was too short or too long for it."))
        return [each for each in outcomes if limited or each.name != "undetermined"]

    def on_recordings(self) -> Iterator[str]:
        """How a model of a fitted plant did on its gear's own recordings."""
        if not (scores := self.scores.recorded):
            return
        yield false_alarms_in_words(
            scores.false_alarms, "healthy recordings of this gear that were kept out of the fit"
        )
        if scores.accuracy and scores.accuracy.count:
            yield f"On the labelled recordings, condition is right in {with_interval(scores.accuracy)}."
        if scores.missed_faults and scores.missed_faults.count:
            yield f"Of the recorded faults it calls {with_interval(scores.missed_faults)} ok."

    def quality(self) -> Iterator[str]:
        """The scores that the outcomes leave out: missed faults, false alarms, and each target's."""
        scores, final = self.scores, self.scores.final
        for truth, shares in reversed(final.by_truth.items()):
            yield _mistaken_health(truth, shares)
        for target in self.classes:
            subject = "the worst part" if target.parts else f"the right {target.name}"
            yield f"It names {subject} in {with_interval(final.classes[target.name].accuracy)}."
        yield from self._own_quality()
        if groups := final.accuracy.groups:
            yield f"These cycles come from {_groups(groups)}, and the intervals allow for how few that is."
        if scores.pooled and scores.pooled.accuracy.groups:
            yield (
                f"Together with its answers out of fold, from {_groups(scores.pooled.accuracy.groups)} in all, every "
                f"answer is right in {with_interval(scores.pooled.accuracy)}."
            )

    @abstractmethod
    def data(self) -> Iterator[str]:
        """What it learned from, and what it was scored on."""

    @abstractmethod
    def misses(self) -> Iterator[str]:
        """What it is known to get wrong, and what it cannot know."""

    @abstractmethod
    def _task(self) -> str:
        """What it answers."""

    def _own_quality(self) -> Iterator[str]:
        return iter(())

    @property
    def _learned_cycles(self) -> int:
        if self.record.history:  # A network draws its `max_cycles` afresh in each epoch.
            return self.scores.training_cycles
        return min(self.scores.training_cycles, self.record.recipe.max_cycles or self.scores.training_cycles)

    def _noise(self) -> Iterator[str]:
        """The least noise that clearly costs it many answers, if any does."""
        without_noise = float(self.scores.final.accuracy)
        for level in sorted(self.scores.noise, key=float):
            noisy = self.scores.noise[level].accuracy
            # The same groups are on both sides, so only the count of cycles leaves doubt.
            if Share.of(np.arange(noisy.count) < noisy.hits).interval[1] < without_noise - OFTEN:
                harm = f"{self.harm_of_noise} {counted(noisy.opposite)} cycles"
                yield f"With added sensor noise of {level}% of full scale, it {harm}."
                return

    def _confusions(self) -> list[tuple[Target, str]]:
        """The commonest mistakes in naming a class. One that follows from the parts' sizes is judged through those."""
        mistakes = []
        for target in (each for each in self.classes if not each.parts):
            scores = self.scores.final.classes[target.name]
            for (truth, answer), count in np.ndenumerate(scores.confusion):
                if count and truth != answer:
                    true, given = target.classes[truth], target.classes[answer]
                    words = (
                        f"{self.term(true)} for {self.term(given)} in {count:,} of {scores.recall[true].count:,} cycles"
                    )
                    mistakes.append((count, target, words))
        mistakes.sort(key=lambda mistake: -mistake[0])
        return [(target, words) for _, target, words in mistakes[:MOST_CONFUSIONS]]

    def _missed_numbers(self) -> list[tuple[Target, str]]:
        """Each number that was called ok past its limit, the most often first, with how often and how far past."""
        missed = []
        for target in self.numbers:
            share = self.scores.final.numbers[target.name].missed_faults
            worst = self.scores.sizes[target.name].worst_missed
            if share and worst is not None:
                size = in_unit(worst, target.unit, digits=4)
                words = f"ok in {counted(share)} cycles past the limit of {target.limit:g}, at worst at {size}"
                missed.append((float(share), target, words))
        missed.sort(key=lambda each: -each[0])
        return [(target, words) for _, target, words in missed]


def _groups(count: int) -> str:
    return "one group" if count == 1 else f"{count:,} groups"


def false_alarms_in_words(alarms: Share, cycles: str) -> str:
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
