"""The overviews of models that learned from a user's recordings."""

from collections.abc import Iterator

from geardiag.inference.task import Target
from geardiag.reports.overview.common import OFTEN, Overview, false_alarms_in_words
from geardiag.reports.wording import counted, in_prose, in_unit

SPLITS_IN_WORDS = {
    "by group": "in whole groups, so the score is for groups that it has never seen",
    "in recorded order within each class": "as the last recorded, so the score does not show transfer to another unit",
}


class LabelledOverview(Overview):
    title = "Diagnosis from labelled recordings"
    source = "recorded"

    def data(self) -> Iterator[str]:
        tested = self.scores.final.accuracy.count
        yield f"It learned from {self._learned_cycles:,} recorded cycles."
        yield f"It was scored on {tested:,} test cycles, which played no part in training or choosing it."
        yield _how_split(self.split)

    def misses(self) -> Iterator[str]:
        for target, words in self._confusions():
            yield f"It mistook {target.name} {words}."
        for target, words in self._missed_numbers():
            yield f"It called {target.name} {words}."
        for target in self.numbers:
            yield from self._limits_of_number(target)
        yield from self._noise()
        if self.classes:
            yield "It was tested on no other condition. It may call one unfamiliar, or give it a name that it knows."

    def _task(self) -> str:
        return f"From one cycle of a machine, it tells {in_prose(map(_answer, self.manifest.targets))}."

    def _own_quality(self) -> Iterator[str]:
        for name, each in self.scores.final.numbers.items():
            error = in_unit(each.error_in_unit, each.unit)
            yield f"{name} is off by {error} on average, over true values of {self.sizes_tested(name)}."

    def _limits_of_number(self, target: Target) -> Iterator[str]:
        unsettled = self.scores.final.numbers[target.name].undetermined_faults
        if unsettled and float(unsettled) >= OFTEN:
            yield f"It gives no verdict on {target.name} in {counted(unsettled)} cycles that are past the limit."
        if target.open_ended:
            yield f"It learned {target.name} from {target.span_in_words}, and gives no estimate beyond that."
        if target.saw_no_fault:
            yield f"It has seen no cycle past the limit of {target.limit:g} in {target.name}."


class HealthyOnlyOverview(Overview):
    title = "Departures from healthy cycles"
    source = "recorded"
    harm_of_noise = "raised a false alarm in"

    def data(self) -> Iterator[str]:
        yield f"It learned from {self._learned_cycles:,} recorded cycles, all taken to be healthy."
        yield f"Its false alarms were counted on {self.scores.final.accuracy.count:,} others."
        yield _how_split(self.split)

    def misses(self) -> Iterator[str]:
        yield "It names no fault. An unfamiliar cycle may be a fault, a bad sensor or only a new way of running."
        yield "It misses a fault that changes the signals no more than the healthy cycles differ among themselves."
        yield from self._noise()

    def _task(self) -> str:
        return "It calls a machine's cycle ok if it is like the healthy ones, or else unfamiliar, and says why."

    def _own_quality(self) -> Iterator[str]:
        yield false_alarms_in_words(self.scores.final.accuracy.opposite, "healthy test cycles")
        yield "How many faults it finds is not known, because it was given none to test on."


def _how_split(method: str) -> str:
    return f"The test cycles were set aside {SPLITS_IN_WORDS.get(method, method)}."


def _answer(target: Target) -> str:
    """What a model says about a user's target."""
    if target.is_class:
        return f"the {target.name} ({in_prose(target.classes, 'or')})"
    limit = "" if target.limit is None else f", with a limit of {target.limit:g}"
    return f"the {target.name} (a number{f' in {target.unit}' if target.unit else ''}{limit})"
