"""Learn the limits of each channel's signal, for the checks that travel with a model."""

import math
from collections.abc import Sequence

import numpy as np

from geardiag.inference.signals import LEAST_SPIKE, SURE_SATURATION, Signal, SignalLimits
from geardiag.models.data import TrainingData

MOST_CYCLES = 2000
MOST_VALUES = 60_000_000  # Of all channels
FEWEST_CYCLES = 200  # Whatever their size
STRAY_SHARE = 0.005  # So many training cycles, or one, may have faults of recording themselves.
STRAY_RATIO = 3
RANGE_MARGIN = 0.5  # Of the span
HALF_RANGE_CYCLES = 50  # So few recorded cycles show little of the range, and get twice that margin.
DRIFT = 0.05  # Of a recorded channel's level, which a temperature or a supply may wander by from day to day
SURE_PILE = 8  # Samples. In a short recorded cycle, fewer may share the highest value by chance.
NOISE_DEVIATIONS = 5
MARGIN = 1.5  # On the height of spikes, the length of flat runs and the bandwidth
LEAST_FLATNESS = 10.0
LEVEL_GAPS = 3  # The mean gaps between levels of saturation by which a fresh one may lie lower


def learn_signal_limits(data: TrainingData, may_rest: bool = False) -> tuple[SignalLimits, ...]:
    """For each channel, the extremes of the training cycles, with a margin.

    Where cycles are scarce the checks keep to gross faults, so that they add few false alarms to the detector's.
    There, and with `may_rest`, readings that pile up in training are taken for the machine at rest.
    """
    most = np.clip(MOST_VALUES // data.table.signals[0].size, FEWEST_CYCLES, MOST_CYCLES)
    chosen = np.random.default_rng(0).permutation(data.train_positions)[:most]
    cycles = [data.table.cycle(position) for position in chosen]
    ranges = [_range([cycle[c] for cycle in cycles]) for c in range(len(data.table.channels))]
    spans = [high - low or abs(high) or 1.0 for low, high in ranges]
    is_noisy = [any(Signal(*each).is_noisy for each in zip(cycle, spans, strict=True)) for cycle in cycles]
    noise, lenient = data.augment.noise * data.disturb.full_scale, data.sort.has_scarce_cycles
    return tuple(
        _limits(
            [Signal(cycle[c], span) for cycle in cycles], is_noisy, *ranges[c], noise[c], may_rest or lenient, lenient
        )
        for c, span in enumerate(spans)
    )


def _range(signals: Sequence[np.ndarray]) -> tuple[float, float]:
    middle = float(np.median([signal.mean() for signal in signals]))
    below, above = [middle - signal.min() for signal in signals], [signal.max() - middle for signal in signals]
    reach = float(np.median(np.add(below, above)))
    return middle - _most(below, reach), middle + _most(above, reach)


def _limits(
    signals: Sequence[Signal],
    is_noisy: Sequence[bool],
    low: float,
    high: float,
    noise: float,
    may_rest: bool,
    lenient: bool,
) -> SignalLimits:
    span = signals[0].span
    margin, pile = RANGE_MARGIN * span + NOISE_DEVIATIONS * float(noise), SURE_SATURATION
    if lenient:
        margin += max(RANGE_MARGIN * span * HALF_RANGE_CYCLES / len(signals), DRIFT * abs(high + low) / 2)
        pile = max(pile, SURE_PILE / len(signals[0].values))
    floors, ceilings = (np.array([signal.saturation(sign, pile) for signal in signals]) for sign in (-1, 1))
    slack = 0.01 * span
    bandwidths = [signal.bandwidth() for signal in signals]
    slowest = _most([1 / max(each, 1e-9) for each in bandwidths])
    spikes = [max((height for _, height in signal.spikes()), default=0) for signal in signals]
    return SignalLimits(
        span=span,
        lowest=low - margin,
        highest=high + margin,
        spike=MARGIN * _most(spikes, least=LEAST_SPIKE * span if lenient else 0),
        flatness=max(LEAST_FLATNESS, MARGIN * _most(list(map(Signal.flatness, signals, is_noisy)))),
        bandwidth=1 / (MARGIN * slowest) if slowest else 0,
        typical_bandwidth=float(np.median([each for each in bandwidths if math.isfinite(each)] or [0])),
        floor=-_harmless_level(floors, -low) + slack,
        ceiling=_harmless_level(ceilings, high) - slack,
        saturates=(may_rest and _piles_up(signals, -1), may_rest and _piles_up(signals, 1)),
        pile=pile,
    )


def _piles_up(signals: Sequence[Signal], sign: int) -> bool:
    return any(math.isfinite(signal.saturation(sign, share=0)) for signal in signals)


def _harmless_level(levels: np.ndarray, extreme: float) -> float:
    """The lowest level of saturation in training, but for strays, or else the signal's extreme.

    A machine that merely rests at its top does so at a new level each time, so few cycles leave a wide margin.
    """
    seen = np.sort(levels[np.isfinite(levels)])[int(STRAY_SHARE * len(levels)) :]
    return float(min(seen[0] - LEVEL_GAPS * (extreme - seen[0]) / len(seen), extreme)) if len(seen) else extreme


def _most(values: Sequence[float], least: float = 0) -> float:
    """The largest value, but for a very few that lie far above both the rest and `least`."""
    ordered = np.sort(values)
    rest = ordered[max(0, len(ordered) - 1 - math.ceil(STRAY_SHARE * len(ordered)))]
    return float(ordered[ordered <= max(rest, STRAY_RATIO * max(rest, least))].max())
