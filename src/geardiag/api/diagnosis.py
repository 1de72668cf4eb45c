"""`geardiag.load_model`, and the model that it returns."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geardiag.errors import InputError
from geardiag.fleet.outcomes import judge
from geardiag.inference.model import Model
from geardiag.readers.batch import BadFile, CycleReader, Diagnosis, Outcome, SkippedFile
from geardiag.reports.tables import Row, columns_of, flat, row_of
from geardiag.settings.recordings import Reading
from geardiag.settings.section import checked
from geardiag.tracking.lookup import CHAMPION, find_model

if TYPE_CHECKING:
    import pandas as pd

    from geardiag.fleet.trends import Trend

Place = str | os.PathLike[str]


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

    def diagnose(self, source: "Place | Iterable[Place] | pd.DataFrame") -> "pd.DataFrame":
        """Say what is wrong with each cycle.

        Args:
            source: A recording or a longer log, a folder of them, a sheet that lists them in a `file` column,
                several of these, or a DataFrame as pandas reads such a file.

        Returns:
            A row for each cycle: `file`, `cycle`, `start`, `timestamp`, a sheet's own columns, `status`,
            `anomaly_score`, a column named after each target, and `notes`. A class also has `NAME_probability`. A
            number has `NAME_low` and `NAME_high`, and with a limit `NAME_verdict`. What cannot be judged has the
            status `refused`, or in a log `incomplete`, and the cause in its notes. Files that are no recordings are
            named in a warning.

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

        if isinstance(source, pd.DataFrame):
            outcomes = list(judge(self.model, self._reader.read_frame(source)))
        else:
            outcomes = list(self.outcomes([source] if isinstance(source, str | os.PathLike) else source))
        causes = [f"{each.title}: {each.message}" for each in outcomes if not isinstance(each, Diagnosis)]
        if len(causes) == len(outcomes):
            raise InputError("\n".join(causes) or "No file was given.")
        for skipped in (each for each in outcomes if isinstance(each, SkippedFile)):
            warnings.warn(f"Skipped {skipped.file}: {skipped.message}", stacklevel=2)
        return self._as_frame([row_of(each) for each in outcomes if not isinstance(each, SkippedFile)])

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
        units = self.follow(sheet, lambda each: warnings.warn(f"{each.title}: {each.message}", stacklevel=1))
        return self._as_frame([flat(trend.to_json()) for trends in units for trend in trends])

    def follow(
        self, sheet: Place, on_unjudged: Callable[[BadFile | SkippedFile], None], warn_ahead: float | None = None
    ) -> list[list["Trend"]]:
        """Each unit's trends, the most urgent first."""
        from geardiag.fleet.histories import histories
        from geardiag.fleet.trends import WARN_AHEAD, follow  # SciPy is slow to import.

        def diagnoses() -> Iterator[Diagnosis]:
            for outcome in self.outcomes([sheet]):
                if isinstance(outcome, Diagnosis):
                    yield outcome
                else:
                    on_unjudged(outcome)

        if not (found := histories(diagnoses())):
            raise InputError(f"{sheet} gave no cycle that could be judged.")
        return follow(found, self.model.manifest, WARN_AHEAD if warn_ahead is None else warn_ahead)

    def outcomes(self, paths: Iterable[Place]) -> Iterator[Outcome]:
        """Each cycle's diagnosis as the files are read, and each file or cycle that has none with the reason."""
        return judge(self.model, self._reader.read([Path(path) for path in paths]))

    @property
    def _reader(self) -> CycleReader:
        return CycleReader.for_model(self.model.manifest, self.reading)

    def _as_frame(self, rows: Sequence[Row]) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(rows, columns=columns_of(rows))
        table.attrs.update(model=self.uri, caveats=self.model.manifest.caveats)
        return table
