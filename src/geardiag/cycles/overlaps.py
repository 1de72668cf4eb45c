"""Which cycles share samples, as windows that slide over one recording do.

A model that has learned one of them knows part of the other by heart, so it may never be scored on that one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from geardiag.cycles.table import CycleTable

# A table with overlaps has this column. It lays all the cycles on one line of samples, on which only those overlap
# that share samples.
FIRST_SAMPLE = "first sample of overlaps"
SHORTEST_PROBE, LONGEST_PROBE = 4, 16  # Changes of value. Cycles that share fewer are not found.
MOST_TRIED = 200  # Matches of a probe within one cycle


def with_overlaps(table: CycleTable) -> CycleTable:
    """The table, with the column `FIRST_SAMPLE` if any of its cycles start within others."""
    links = _links(table)
    hashes = table.rows["hash"].to_numpy()
    if all(hashes[guest] == hashes[host] for guest, (_, host) in links.items()):
        return table
    first_samples = _lay_out(links, table.rows["samples"].to_numpy())
    return replace(table, rows=table.rows.assign(**{FIRST_SAMPLE: first_samples}))


def apart_from(rows: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """By cycle, whether it is neither one of the chosen nor shares a sample with any of them."""
    if FIRST_SAMPLE not in rows or not chosen.any():
        return ~chosen
    starts = rows[FIRST_SAMPLE].to_numpy()
    stops = starts + rows["samples"].to_numpy()
    order = np.argsort(starts[chosen])
    furthest_stops = np.maximum.accumulate(stops[chosen][order])
    start_earlier = np.searchsorted(starts[chosen][order], stops)  # How many of the chosen start before each stops
    return (start_earlier == 0) | (furthest_stops[start_earlier - 1] <= starts)


def recorded_order(rows: pd.DataFrame) -> np.ndarray:
    """The cycles' positions from first to last. Windows follow their recording, however the rows were shuffled."""
    return np.argsort(rows[FIRST_SAMPLE].to_numpy(), kind="stable") if FIRST_SAMPLE in rows else np.arange(len(rows))


def neighbourhoods(rows: pd.DataFrame) -> np.ndarray:
    """A label for each cycle, which the windows share that start within one cycle's length."""
    if FIRST_SAMPLE not in rows:
        return np.arange(len(rows))
    return pd.factorize(rows[FIRST_SAMPLE] // rows["samples"].max())[0]


def _links(table: CycleTable) -> dict[int, tuple[int, int]]:
    """For each cycle that starts within another: how many samples later, and the nearest such cycle."""
    length = int(np.clip(table.rows["samples"].min() // 8, SHORTEST_PROBE, LONGEST_PROBE))
    probes: dict[int, list[tuple[int, int]]] = {}  # By fingerprint: each cycle that opens with it, and where
    for guest in range(len(table)):
        places, fingerprints = _fingerprints(table.cycle(guest), length)
        if len(places):
            probes.setdefault(int(fingerprints[0]), []).append((guest, int(places[0])))
    known, links = np.sort(np.array(list(probes), np.uint64)), dict[int, tuple[int, int]]()
    for host in range(len(table)) if probes else ():
        for shift, guest in sorted(_matches(table.cycle(host), length, known, probes))[:MOST_TRIED]:
            is_nearer = guest not in links or shift < links[guest][0]
            if (shift > 0 or guest > host) and is_nearer and _continues(table.cycle(host), shift, table.cycle(guest)):
                links[guest] = (shift, host)
    return links


def _matches(
    host: np.ndarray, length: int, known: np.ndarray, probes: dict[int, list[tuple[int, int]]]
) -> Iterator[tuple[int, int]]:
    """Each shift at which another cycle's opening stands in the host, with that cycle."""
    places, fingerprints = _fingerprints(host, length)
    nearest = known[np.searchsorted(known, fingerprints).clip(max=len(known) - 1)]
    for n in np.flatnonzero(nearest == fingerprints)[:MOST_TRIED]:
        for guest, place in probes[int(fingerprints[n])][:MOST_TRIED]:
            if places[n] >= place:
                yield int(places[n]) - place, guest


def _fingerprints(cycle: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of that many changes of value starts, and its hash. Cycles that merely rest alike share none."""
    multipliers = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, 1 + max(len(cycle), length), dtype=np.uint64)
    by_sample = multipliers[: len(cycle)] @ cycle.view(np.uint32).astype(np.uint64)
    changes = 1 + np.flatnonzero(by_sample[1:] != by_sample[:-1])
    if len(changes) < length:
        return changes[:0], by_sample[:0]
    mixed = by_sample[changes] ^ (by_sample[changes] >> np.uint64(31))
    return changes[: 1 + len(changes) - length], np.convolve(mixed, multipliers[:length], "valid")


def _continues(host: np.ndarray, shift: int, guest: np.ndarray) -> bool:
    shared = min(host.shape[1] - shift, guest.shape[1])
    return np.array_equal(host[:, shift : shift + shared], guest[:, :shared])


def _lay_out(links: dict[int, tuple[int, int]], samples: np.ndarray) -> np.ndarray:
    """Each cycle's first sample, with one chain of linked cycles after another."""
    neighbours: list[list[tuple[int, int]]] = [[] for _ in samples]
    for guest, (shift, host) in links.items():
        neighbours[host].append((guest, shift))
        neighbours[guest].append((host, -shift))
    first_samples, free, longest = np.full(len(samples), -1), 0, int(samples.max())
    for first in range(len(samples)):
        if first_samples[first] >= 0:
            continue
        offsets, waiting = {first: 0}, [first]
        while waiting:
            cycle = waiting.pop()
            for other, shift in neighbours[cycle]:
                if other not in offsets:
                    offsets[other] = offsets[cycle] + shift
                    waiting.append(other)
        chain = list(offsets)
        first_samples[chain] = free + np.array(list(offsets.values())) - min(offsets.values())
        free = (first_samples[chain].max() // longest + 2) * longest  # No neighbourhood holds two chains.
    return first_samples
