"""Read and write the TOML file of a gear's schematic. Every complaint names the file and the entry."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from geardiag.errors import InputError
from geardiag.plant import earlier
from geardiag.plant.commands import read_commands, written_commands
from geardiag.plant.network import MOST_INPUTS
from geardiag.plant.parts import HEADINGS, KINDS
from geardiag.plant.parts.cylinders import Cylinder
from geardiag.plant.parts.general import Junction, Sensor
from geardiag.plant.parts.kind import InlinePart, Part
from geardiag.plant.parts.supply import Pump
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.schematic import Schematic
from geardiag.plant.spelling import no_such

SCHEMATICS = Path(__file__).with_name("schematics")
TOP_LEVEL = ("commands", "legs", "plumbing", "parts", "sensors", "faults", *HEADINGS)
NAME = re.compile(r"[^\W\d]\w*")
UNKNOWN, GUESS = "?", "~"
LARGEST_FILE, MOST_PARTS = 1_000_000, 200


def read_schematic(file: Path, for_fit: bool = False) -> Schematic:
    """A file with no circuit of its own states the values of the paper's, or `for_fit` only some of them."""
    document = _in_lower_case(read_document(file).unwrap())
    if {"plumbing", "parts"} & document.keys():
        return schematic_from(document, file)
    rig = read_document(SCHEMATICS / earlier.RIG).unwrap()
    try:
        schematic = schematic_from(earlier.as_schematic(document, rig, for_fit), file)
    except (ValueError, InputError) as error:
        lines = (line.removeprefix(f"{file}: ") for line in earlier.in_its_own_names(str(error)).splitlines())
        raise InputError("\n".join(f"{file}: {line}" for line in lines)) from error
    stated = earlier.stated_in(document)
    fixed = frozenset(schematic.drawn.keys() - stated)
    return replace(schematic, fixed=fixed, layouts=earlier.LAYOUTS, own_names=earlier.OWN_NAMES)


def read_document(file: Path) -> tomlkit.TOMLDocument:
    """The file with its comments, which an edit keeps."""
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{file} is over {LARGEST_FILE:,} bytes, which no gear's file is.")
        return tomlkit.parse(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid TOML in UTF-8: {error}") from error


def schematic_from(document: Mapping[str, Any], file: Path) -> Schematic:
    """Each step reports all that it finds wrong, and the next relies on it."""
    reader = _Reader(file, document)
    reader.read_parts()
    plumbing = reader.read_plumbing()
    reader.read_values()
    schematic = Schematic(
        reader.parts,
        plumbing,
        reader.legs(),
        reader.drawn,
        reader.guessed,
        frozenset(reader.unknown),
        reader.tied,
        document.get("faults", {}),
    )
    reader.problems += schematic.problems(schematic.nominal())
    reader.stop_at_problems()
    return schematic


def written_schematic(schematic: Schematic, values: Mapping[str, float], comment: Callable[[str], str]) -> str:
    """The file of that gear with these values, each with its comment. It lists no faults."""
    document = tomlkit.document()
    document["commands"], document["legs"] = written_commands(values), list(schematic.legs)
    chains = "".join(f"{' > '.join(chain)}\n" for chain in schematic.plumbing.chains)
    document["plumbing"] = tomlkit.string(f"\n{chains}", multiline=True)
    groups = {name: tomlkit.table(is_super_table=True) for name in ("sensors", "parts")}
    for name, part in schematic.parts.items():
        table = tomlkit.table()
        table.update(({"type": part.kind} if part.kind in KINDS else {}) | part.texts)
        for key, parameter in part.parameters.items():
            if tie := schematic.tied.get(f"{name}.{key}"):
                table[key] = tie
            elif not (name == "lever" and key.endswith("_time")):
                text = parameter.quantity.written(values[f"{name}.{key}"], digits=9 if name == "cycle" else 6)
                table[key] = tomlkit.string(text).comment(comment(f"{name}.{key}"))
        if name in HEADINGS:
            document[name] = table
        else:
            groups["sensors" if isinstance(part, Sensor) else "parts"][name] = table
    document.update(groups)
    return document.as_string()


@dataclass
class _Reader:
    file: Path
    document: Mapping[str, Any]
    problems: list[str] = field(default_factory=list)
    parts: dict[str, Part] = field(default_factory=dict)
    entries: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # By part
    drawn: dict[str, float] = field(default_factory=dict)
    guessed: dict[str, float] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    tied: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def blaming(self, entry: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.problems += [f"{entry}: {line}" for line in str(error).splitlines()]

    def stop_at_problems(self) -> None:
        if self.problems:
            raise InputError("\n".join(f"{self.file}: {problem}" for problem in self.problems))

    def read_parts(self) -> None:
        self.problems += [no_such("heading", name, TOP_LEVEL) for name in self.document if name not in TOP_LEVEL]
        for name, kind in HEADINGS.items():
            with self.blaming(name):
                self._add(kind, name, self._table(name))
        for heading in ("parts", "sensors"):
            with self.blaming(heading):
                if not 0 < len(table := self._table(heading)) <= MOST_PARTS:
                    raise ValueError(f"must list 1 to {MOST_PARTS}. `geardiag circuit paper` prints an example")
                for name, entries in table.items():
                    with self.blaming(name):
                        self._add_listed(heading, name, entries)
        with self.blaming("faults"):
            self._table("faults")
        for needed in (Pump, Cylinder):
            if not (self.problems or any(isinstance(part, needed) for part in self.parts.values())):
                self.problems.append(f"parts: a gear needs a {needed.kind}")
        self.stop_at_problems()

    def read_plumbing(self) -> Plumbing:
        inline = [name for name, part in self.parts.items() if isinstance(part, InlinePart)]
        ports = {name: part.ports for name, part in self.parts.items() if part.ports}
        text = self.document.get("plumbing", "")
        with self.blaming("plumbing"):
            plumbing = Plumbing.read("\n".join(map(str, text)) if isinstance(text, list) else str(text), inline, ports)
            self.problems += [f"plumbing: {each}" for each in plumbing.open_ends(inline, ports)]
        self.stop_at_problems()
        self._add_junctions(plumbing)
        for name, part in self.parts.items():
            with self.blaming(name):
                part.connect(self.parts, plumbing)
        for path in plumbing.paths:
            if len(path.parts) > 2 * MOST_INPUTS or sum(name in self._gated for name in path.parts) > MOST_INPUTS - 2:
                self.problems.append(f"plumbing: too many parts are in a row from {path.parts[0]}. Name a junction.")
        self.stop_at_problems()
        return plumbing

    def read_values(self) -> None:
        if "commands" in self.document:
            with self.blaming("commands"):
                self.drawn |= read_commands(self.document["commands"])
        for name, part in self.parts.items():
            entries = {key: GUESS + text for key, text in part.implied.items()} | dict(self.entries[name])
            for key in (key for key in entries if key not in part.settings):
                with self.blaming(f"{name}.{key}"):
                    if key not in part.parameters:
                        raise ValueError(no_such("parameter", key, [*part.parameters, *part.settings]))
                    self._read_value(part, key, entries[key])
        for name, other in self.tied.items():
            if other in self.tied:
                self.problems.append(f"{name}: names {other}, which must have a value of its own")
        self.stop_at_problems()

    def legs(self) -> tuple[str, ...]:
        """Those that the file names, or else the cylinders with a lock, or else the largest."""
        cylinders = {name: part for name, part in self.parts.items() if isinstance(part, Cylinder)}
        legs = self.document.get("legs", [])
        legs = [str(each) for each in (legs if isinstance(legs, list) else [legs])]
        self.problems += [f"legs: {no_such('cylinder', name, cylinders)}" for name in legs if name not in cylinders]
        self.stop_at_problems()
        known = self.guessed | self.drawn
        locked = [name for name, part in cylinders.items() if {"downlock", "uplock"} & part.texts.keys()]
        largest = max(cylinders, key=lambda name: known.get(f"{name}.bore", 0) ** 2 * known.get(f"{name}.stroke", 1))
        return tuple(legs or locked or [largest])

    @property
    def _gated(self) -> set[str]:
        return {name for name, part in self.parts.items() if "opens" in part.texts or part.kind == "snubber"}

    def _table(self, heading: str) -> Mapping[str, Any]:
        if not isinstance(table := self.document.get(heading, {}), dict):
            raise ValueError(f"must be a table, written [{heading}]")
        return table

    def _add(self, kind: type[Part], name: str, entries: Mapping[str, Any]) -> None:
        self.entries[name] = _in_lower_case(entries)
        self.parts[name] = kind(name, self.entries[name])

    def _add_listed(self, heading: str, name: str, entries: Any) -> None:
        if name in self.parts:
            raise ValueError("that name is taken. Parts, sensors and headings each need their own")
        if heading == "sensors":
            return self._add(Sensor, name, entries if isinstance(entries, dict) else {"at": entries})
        entries = _in_lower_case(entries) if isinstance(entries, dict) else {"type": entries}
        written = str(entries.pop("type", "")).casefold().replace(" ", "_").replace("-", "_")
        if written not in KINDS:
            raise ValueError(no_such("type", written, KINDS) if written else 'needs a type, as in type = "restrictor"')
        if not NAME.fullmatch(name) and KINDS[written] is not Junction:
            raise ValueError("a part's name must be one word of letters, digits and underscores")
        return self._add(KINDS[written], name, entries)

    def _add_junctions(self, plumbing: Plumbing) -> None:
        for name in [name for name, part in self.parts.items() if isinstance(part, Junction)]:
            if name not in plumbing.junctions:
                self.problems.append(f"{name}: {no_such('junction', name, plumbing.junctions)}")
        for name in plumbing.junctions:
            if not isinstance(self.parts.get(name), Junction | None):
                self.problems.append(f"{name}: that name is also a junction's")
                continue
            owners = [self.parts[port.partition(".")[0]] for port in plumbing.ports_at(name)]
            is_chamber = any(isinstance(each, Cylinder) for each in owners)
            self.parts[name] = Junction(name, self.entries.setdefault(name, {}), is_chamber)

    def _read_value(self, part: Part, key: str, written: Any) -> None:
        name, quantity = f"{part.name}.{key}", part.parameters[key].quantity
        text = written.strip() if isinstance(written, str) else None
        if text == UNKNOWN:
            self.unknown.add(name)
        elif text and text.startswith(GUESS):
            self.guessed[name] = quantity.read(text.removeprefix(GUESS))
        elif text and NAME.match(text) and "." in text:
            owner, _, its_key = text.rpartition(".")
            other = self.parts[owner].parameters.get(its_key) if owner in self.parts else None
            if not other or other.quantity.unit != quantity.unit:
                raise ValueError(f"names {text}, which is no parameter in {quantity.unit}")
            self.tied[name] = text
        else:
            self.drawn[name] = quantity.read(written)


def _in_lower_case(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.casefold(): value for key, value in table.items()}
