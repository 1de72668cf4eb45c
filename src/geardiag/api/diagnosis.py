"""`geardiag.load_model`, and the model that it returns."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from geardiag.diagnosis import Diagnosis, Outcome, outcomes_of
from geardiag.errors import InputError
from geardiag.inference.model import Model
from geardiag.readers.batch import BadFile, CycleReader, Read, SkippedFile
from geardiag.reports.tables import Row, columns_of, flat, row_of
from geardiag.settings.recordings import Reading
from geardiag.settings.section import checked
from geardiag.tracking.lookup import find_model
from geardiag.tracking.versions import CHAMPION

if TYPE_CHECKING:
    import pandas as pd

    from geardiag.fleet.units import Unit

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

Place = str | os.PathLike[str]
FRAME = "DataFrame"  # What stands for the file's name where there is none


def load_model(reference: Place | int = CHAMPION, **reading: Any) -> "Diagnoser":
    """Load a registered or exported model.

    Args:
        reference: An alias or version of the enclosing project's model, `models:/NAME@ALIAS`,
            `models:/NAME/VERSION`, or a folder from `geardiag export`.
        reading: Settings that overrule the reader, such as `rename={"P_SYS": "system_pressure"}`.

    Raises:
        InputError: There is no such model.

    Example:
        >>> import geardiag
        >>> geardiag.load_model().uri
        'models:/gear-diagnosis/1'
    """
    return Diagnoser(*find_model(str(reference)), checked(Reading, **reading))


@dataclass(frozen=True)
class Diagnoser:
    """A model that reads recordings. `load_model` makes one."""

    uri: str  # With its version, or the exported folder
    model: Model
    reading: Reading = field(default_factory=Reading)

    def diagnose(self, source: "Source | Iterable[Source]") -> "pd.DataFrame":
        """Say what is wrong with each cycle.

        Args:
            source: A recording or a longer log, a folder of them, a sheet that lists them in a `file` column,
                a DataFrame as pandas reads such a file, or several of these.

        Returns:
            A row for each cycle: `file`, `cycle`, `start`, `timestamp`, a sheet's own columns, `status`,
            `anomaly_score`, a column named after each target, a gear's `suspects`, and `notes`. A class also has
            `NAME_probability`. A number has `NAME_low` and `NAME_high`, and with a limit `NAME_verdict`. What cannot
            be judged has the status `refused`, or in a log `incomplete`, and the cause in its notes. Files that are
            no recordings are named in a warning.

        Raises:
            InputError: Nothing could be judged.

        Example:
            >>> import geardiag
            >>> cycle = geardiag.simulate({"actuator_leak": 0.02}, regime="field")
            >>> geardiag.load_model().diagnose(cycle)[["status", "condition"]]
              status      condition
            0  fault  actuator_leak
        """
        import pandas as pd  # The command line does without.

        if isinstance(source, str | os.PathLike | pd.DataFrame) or not isinstance(source, Iterable):
            source = [source]
        outcomes = list(outcomes_of(self.model, self._read(list(source))))
        causes = [f"{each.title}: {each.message}" for each in outcomes if not isinstance(each, Diagnosis)]
        if len(causes) == len(outcomes):
            raise InputError("\n".join(causes) or "No file was given.")
        for skipped in (each for each in outcomes if isinstance(each, SkippedFile)):
            warnings.warn(f"Skipped {skipped.file}: {skipped.message}", stacklevel=2)
        manifest = self.model.manifest
        return self._as_frame([row_of(each, manifest) for each in outcomes if not isinstance(each, SkippedFile)])

    def trend(self, sheet: Place) -> "pd.DataFrame":
        """Follow each unit's sizes over time, and say how many cycles are left until each reaches its limit.

        Args:
            sheet: A table with the columns `file` and `unit`, and perhaps `date`, `cycle_count` and `repaired`.

        Returns:
            A row for each unit and size, most urgent first, as `geardiag trend --output` writes them. What could
            not be judged is named in a warning.

        Raises:
            InputError: The sheet gives no histories.
        """
        from geardiag.reports.forecasts import unit_as_lines

        units = self.follow(sheet, lambda each: warnings.warn(f"{each.title}: {each.message}", stacklevel=1))
        return self._as_frame([flat(line) for unit in units for line in unit_as_lines(unit)])

    def follow(
        self, sheet: Place, on_unjudged: Callable[[BadFile | SkippedFile], None], warn_ahead: float | None = None
    ) -> list["Unit"]:
        """The sheet's units, the most urgent first."""
        from geardiag.fleet.histories import histories
        from geardiag.fleet.units import WARN_AHEAD, follow  # SciPy is slow to import.

        def outcomes() -> Iterator[Outcome]:
            for outcome in self.outcomes([sheet]):
                yield outcome
                if not isinstance(outcome, Diagnosis):
                    on_unjudged(outcome)

        manifest = self.model.manifest
        return follow(
            histories(outcomes(), manifest.targets), manifest, WARN_AHEAD if warn_ahead is None else warn_ahead
        )

    def outcomes(self, paths: Iterable[Place]) -> Iterator[Outcome]:
        """Each cycle's diagnosis as the files are read, and each file or cycle that has none with the reason."""
        return outcomes_of(self.model, self._reader.read([Path(path) for path in paths]))

    def _read(self, sources: Sequence[object]) -> Iterator[Read]:
        """The files first, then the frames. Several frames are named by their place in the list."""
        import pandas as pd

        paths, frames = [], {}
        for number, source in enumerate(sources, start=1):
            if isinstance(source, pd.DataFrame):
                frames[FRAME if len(sources) == 1 else f"{FRAME} {number}"] = source
            elif isinstance(source, str | os.PathLike):
                paths.append(Path(source))
            else:
                raise InputError(f"diagnose takes paths and DataFrames, not {type(source).__name__}.")
        yield from self._reader.read(paths)
        for name, frame in frames.items():
            yield from self._reader.read_frame(frame, name)

    @property
    def _reader(self) -> CycleReader:
        return CycleReader.for_model(self.model.manifest, self.reading)

    def _as_frame(self, rows: Sequence[Row]) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(rows, columns=columns_of(rows))
        table.attrs.update(model=self.uri, caveats=self.model.manifest.caveats)
        return table
