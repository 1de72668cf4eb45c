"""How a gear's parts are joined, from chains such as `tank > pump > filter > SYSTEM > selector.P`.

A name in capitals is a junction. Parts that only resist the flow make paths between junctions, and the ports of the
other parts lie at junctions.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from geardiag.plant.spelling import no_such

TANK = "tank"
JUNCTION_NAME = re.compile(r"[A-Z][A-Z0-9_]*")
ARROW = re.compile(r"-*>|→")


class Path(NamedTuple):
    inlet: str
    parts: tuple[str, ...]
    outlet: str


@dataclass(frozen=True)
class Plumbing:
    chains: tuple[tuple[str, ...], ...]
    at: Mapping[str, str]  # For the tank, each named junction and each port: the junction that it is
    paths: tuple[Path, ...]

    @classmethod
    def read(cls, text: str, inline: Collection[str], ports: Mapping[str, Sequence[str]]) -> Self:
        """`ports` are those of each part that is not `inline`. A ValueError has a line for each mistake."""
        lines = (line.partition("#")[0].strip() for line in text.splitlines())
        chains = tuple(tuple(word.strip() for word in ARROW.split(line)) for line in lines if line)
        if problems := list(dict.fromkeys(_misnamed(chains, inline, ports))):
            raise ValueError("\n".join(problems))
        links = [link for chain in chains for link in _links(chain, inline, ports)]
        paths, joints = [each for each in links if each.parts], [each for each in links if not each.parts]
        at = {}
        for point in (TANK, *(end for each in links for end in (each.inlet, each.outlet))):
            # The tank names its junction, or else a named junction does, or else a port.
            at[point] = min(_reached(point, joints), key=lambda each: (each != TANK, "." in each, each))
        return cls(chains, at, tuple(Path(at[each.inlet], each.parts, at[each.outlet]) for each in paths))

    @property
    def junctions(self) -> list[str]:
        return [name for name in dict.fromkeys(self.at.values()) if name != TANK]

    def path_of(self, part: str) -> Path:
        return next(path for path in self.paths if part in path.parts)

    def ports_at(self, junction: str) -> list[str]:
        return [point for point, its in self.at.items() if its == junction and "." in point]

    def nearest(self, junction: str) -> list[str]:
        """The junctions that paths lead to from this one, whichever way they run and not by the tank, nearest first."""
        return _reached(junction, [each for each in self.paths if TANK not in (each.inlet, each.outlet)])

    def open_ends(self, inline: Collection[str], ports: Mapping[str, Sequence[str]]) -> Iterator[str]:
        """A sentence for each part or port that the chains leave out, and for each junction that leads nowhere."""
        used = Counter(name for path in self.paths for name in path.parts)
        for name in inline:
            if used[name] != 1:
                yield f"{name} is in {used[name] or 'none'} of the chains, and must be in one."
        for port in (f"{name}.{port}" for name, own in ports.items() for port in own):
            if port not in self.at:
                yield f"{port} is not connected."
        ends = Counter(end for path in self.paths for end in (path.inlet, path.outlet))
        for junction in self.junctions:
            if ends[junction] + len(self.ports_at(junction)) < 2:
                yield f"{junction} is an open end: only one thing is joined to it."


def _reached(start: str, paths: Sequence[Path]) -> list[str]:
    found = [start]
    for point in found:
        beside = (end for path in paths if point in (path.inlet, path.outlet) for end in (path.inlet, path.outlet))
        found += [end for end in dict.fromkeys(beside) if end not in found]
    return found


def _misnamed(
    chains: Sequence[Sequence[str]], inline: Collection[str], ports: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    by_port = [f"{name}.{port}" for name, own in ports.items() for port in own]
    whole = [name for name, own in ports.items() if _ends(name, own)]
    for chain in chains:
        if len(chain) < 2 or not all(chain):
            yield f'"{" > ".join(chain)}" must join two or more names with >.'
            continue
        for end in {chain[0], chain[-1]} & set(inline):
            yield f"{end} is an open end. A chain starts and ends at the tank, a port or a junction in capitals."
        for word in chain:
            if word in ports and word not in whole:
                yield f"{word} needs one of its ports: {', '.join(f'{word}.{port}' for port in ports[word])}."
            elif word not in (TANK, *inline, *whole, *by_port) and not JUNCTION_NAME.fullmatch(word):
                yield no_such("part", word, [TANK, *inline, *whole, *by_port])


def _ends(name: str, ports: Sequence[str]) -> tuple[str, str] | None:
    """Where a chain enters and leaves a part that it may name without a port."""
    if tuple(ports) == ("in", "out"):
        return f"{name}.in", f"{name}.out"
    return (f"{name}.{ports[0]}",) * 2 if len(ports) == 1 else None


def _links(chain: Sequence[str], inline: Collection[str], ports: Mapping[str, Sequence[str]]) -> Iterator[Path]:
    """The chain as paths between points. One with no parts joins its two points."""
    start, between = None, list[str]()
    for word in chain:
        if word in inline:
            between.append(word)
            continue
        entry, leaving = _ends(word, ports.get(word, ())) or (word, word)
        if start:
            yield Path(start, tuple(between), entry)
        start, between = leaving, []
