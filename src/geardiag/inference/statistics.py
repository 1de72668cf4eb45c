"""What the baselines see of a cycle."""

import numpy as np


def segment_statistics(signals: np.ndarray, segments: int) -> np.ndarray:
    """The mean, deviation, minimum and maximum of each channel in equal segments, as (cycles, features)."""
    parts = np.array_split(signals, min(segments, signals.shape[2]), axis=2)
    columns = [statistic(part, axis=2) for part in parts for statistic in (np.mean, np.std, np.min, np.max)]
    return np.concatenate(columns, axis=1, dtype=np.float32)
