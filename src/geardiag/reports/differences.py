"""Where a cycle leaves the band of healthy ones: in which channel and phase, and by how much."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.ndimage import binary_closing, find_objects, label, uniform_filter1d

from geardiag.inference.model import Model
from geardiag.reports.wording import in_unit

SMOOTHING = 1 / 200  # Of a cycle
BRIDGED = 1 / 50  # Of a cycle. A shorter return to the band ends no difference.
LEAST_DISTANCE = 0.02  # From the band, as a share of the channel's healthy readings' range
FARTHEST = 0.5  # More counts no more, or a channel that hardly moves would outweigh all others.
LEAST_AREA = 3e-4  # That share, times the share of the cycle for which it lasts
NOTABLE = 0.02  # Of the largest area
MOST_MARKED = 8
THROUGHOUT = 0.85  # Of a cycle
IN_PHASE = 0.25  # Of a difference, for a phase to be named


@dataclass(frozen=True)
class Difference:
    """A stretch in which one channel stays on one side of the band."""

    channel: int
    start: int
    stop: int
    reading: float  # Typical of the stretch
    healthy: float  # The healthy cycles' median at the same time
    area: float


def differences(model: Model, signals: np.ndarray) -> list[Difference]:
    """The largest few for a cycle of (channels, samples). Each channel's largest comes before any other."""
    samples = min(signals.shape[1], model.healthy_band.shape[2])
    width = max(1, int(SMOOTHING * samples))
    band = uniform_filter1d(model.healthy_band[:, : len(signals), :samples], width)
    found = []
    for channel, (values, low, middle, high) in enumerate(zip(uniform_filter1d(signals[:, :samples], width), *band)):  # noqa: B905
        span = high.max() - low.min() or abs(high.max()) or 1
        for distance in ((values - high) / span, (low - values) / span):
            outside = distance > LEAST_DISTANCE
            bridged = outside | binary_closing(outside, np.ones(1 + int(BRIDGED * samples)))
            for (stretch,) in find_objects(label(bridged)[0]):
                at = stretch.start + np.flatnonzero(outside[stretch])
                typical = at[np.argsort(distance[at])[int(0.6 * len(at))]]
                readings = float(values[typical]), float(middle[typical])
                area = distance[at].clip(max=FARTHEST).sum() / samples
                found.append(Difference(channel, stretch.start, stretch.stop, *readings, area))
    found.sort(key=lambda each: -each.area)
    found = [each for each in found if each.area > max(LEAST_AREA, NOTABLE * found[0].area)]
    leading = {each.channel: each for each in reversed(found)}
    return sorted(found, key=lambda each: each is not leading[each.channel])[:MOST_MARKED]


def in_words(model: Model, difference: Difference) -> str:
    """Such as `During extension (from 17 to 27 s), left_pressure is about 150 bar, 42 below the healthy 192.`"""
    manifest, (start, stop) = model.manifest, (difference.start, difference.stop)
    channel, when = manifest.channels[difference.channel], model.span_in_words(start, stop)
    if stop - start > THROUGHOUT * manifest.window.length:
        when = "throughout the cycle"
    elif manifest.phases and manifest.rate:
        edges = (np.array([*manifest.phases.values(), np.inf]) * manifest.rate).clip(start, stop)
        named = np.diff(edges) >= min(IN_PHASE * (stop - start), np.diff(edges).max())
        when = f"{' and '.join(compress(manifest.phases, named))} ({when})"
    gap = difference.reading - difference.healthy
    # All three are rounded alike, to two digits of the gap, so that they add up.
    places = 1 - int(np.floor(np.log10(abs(gap))))
    reading, healthy = (round(each, places) + 0 for each in (difference.reading, difference.healthy))
    size, side = in_unit(abs(reading - healthy), None), "above" if gap > 0 else "below"
    return (
        f"{when[0].upper()}{when[1:]}, {channel.name} is about {in_unit(reading, channel.unit, 6)}, "
        f"{size} {side} the {manifest.band_cycles} {in_unit(healthy, None, 6)}."
    )
