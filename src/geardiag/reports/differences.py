"""Where a cycle differs from the healthy ones, in words."""

from itertools import compress

import numpy as np

from geardiag.inference.differences import Difference
from geardiag.inference.model import Model
from geardiag.reports.wording import in_unit

THROUGHOUT = 0.85  # Of a cycle
IN_PHASE = 0.25  # Of a difference, for a phase to be named


def in_words(model: Model, difference: Difference) -> str:
    """Such as `During extension (from 17 to 27 s), left_pressure is about 150 bar, 42 below the healthy 192.`"""
    manifest, when = model.manifest, _when(model, difference.start, difference.stop)
    if difference.channel == len(manifest.channels):  # The input that marks a cycle's end
        length = "longer" if difference.reading > difference.healthy else "shorter"
        return f"It is {length} than the {manifest.band_cycles} cycles."
    channel = manifest.channels[difference.channel]
    lead, gap = f"{when[0].upper()}{when[1:]}, {channel.name}", difference.reading - difference.healthy
    if difference.kind == "tremor":
        reading, healthy = in_unit(difference.reading, channel.unit, 2), in_unit(difference.healthy, None, 2)
        return f"{lead} changes by about {reading} from sample to sample, against the {manifest.band_cycles} {healthy}."
    # All three are rounded alike, to two digits of the gap, so that they add up.
    places = 1 - int(np.floor(np.log10(abs(gap) or 1)))
    level, usual = (round(each, places) + 0 for each in (difference.reading, difference.healthy))
    size, side = in_unit(abs(level - usual), None), "above" if gap > 0 else "below"
    return (
        f"{lead} is about {in_unit(level, channel.unit, 6)}, "
        f"{size} {side} the {manifest.band_cycles} {in_unit(usual, None, 6)}."
    )


def _when(model: Model, start: int, stop: int) -> str:
    manifest, span = model.manifest, model.span_in_words(start, stop)
    if stop - start > THROUGHOUT * manifest.window.length:
        return "throughout the cycle"
    if not (manifest.phases and manifest.rate):
        return span
    overlaps = np.diff((np.array([*manifest.phases.values(), np.inf]) * manifest.rate).clip(start, stop))
    named = overlaps >= min(IN_PHASE * (stop - start), overlaps.max())
    return f"{' and '.join(compress(manifest.phases, named))} ({span})"
