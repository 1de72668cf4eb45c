"""What opens a valve or lets a lock go: a command, a cylinder's travel, or a pilot pressure."""

import re
from collections.abc import Mapping

from geardiag.plant.network import CENTRED, NO_GATE, Gate, Network
from geardiag.plant.parts.general import Lever
from geardiag.plant.parts.kind import Parameter, Part
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import Quantity, or_zero
from geardiag.plant.spelling import no_such

COMMANDS = {"up": 1.0, "down": -1.0, "neutral": 0.0, "off": 0.0}
LEVER = "lever.command"  # The state that follows the command for solenoids and locks
COMPARISON = re.compile(r"([\w.]+) ?([<>])=? ?(.+)")


class Condition:
    """One of a part's settings, such as `up`, `door > 95 %` or `PILOT > 6 bar`.

    A comparison gives the part two parameters: `KEY_at`, its level, and `KEY_band`, over which it changes.
    """

    def __init__(self, part: Part, key: str) -> None:
        self._part, self._key, text = part, key, part.texts.get(key, "")
        self.command, self.subject, self.is_travel = COMMANDS.get(text.casefold()), "", False
        if not text or self.command is not None:
            return
        if not (match := COMPARISON.fullmatch(text)):
            raise ValueError(f'{key} must be a command or a comparison, as in "up", "door > 95 %" or "PILOT > 6 bar"')
        self.subject, self._sign, self.is_travel = match[1], 1 if match[2] == ">" else -1, "%" in match[3]
        if self.is_travel:
            level = Parameter(or_zero("%", 100), 50, spread=0.03, scale=lambda *_: 1)
            band = Parameter(Quantity("%", 100), 8, spread=0.5, drawn=0.1)
        else:
            level = Parameter(Quantity("bar"), 10, spread=0.3, drawn=0.1)
            band = Parameter(Quantity("bar"), lambda _, v: v[f"{key}_at"] / 2, spread=0.5, drawn=0.1)
        part.parameters = {**part.parameters, f"{key}_at": level, f"{key}_band": band}
        part.implied[f"{key}_at"] = match[3]

    def check(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        if self.command is not None and isinstance(lever := parts["lever"], Lever):
            lever.work_valves()
        known = [name for name, part in parts.items() if "position" in part.moves] if self.is_travel else plumbing.at
        if self.subject and self.subject not in known:
            what = "cylinder" if self.is_travel else "junction"
            raise ValueError(f"{self._key}: {no_such(what, self.subject, known)}")

    def gate(self, network: Network) -> int:
        """The gate that is open while it holds."""
        if self.command:
            return network.add_gate(Gate(network.states[LEVER], 0.3 * self.command, 0.9 * self.command))
        if self.command is not None:
            return network.add_gate(Gate(network.states[LEVER], 0.5, 0.1, CENTRED))
        if not self.subject:
            return NO_GATE
        values = network.values[self._part.name]
        level, half = values[f"{self._key}_at"], values[f"{self._key}_band"] / 2
        if self.is_travel:  # It must open and shut fully within the stroke.
            level = min(max(level, 0.005), 0.995)
            half = min(half, level, 1 - level)
        state = network.states[f"{self.subject}.position" if self.is_travel else self.subject]
        return network.add_gate(Gate(state, level - self._sign * half, level + self._sign * half))
