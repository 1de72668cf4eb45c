"""`geardiag.load_model`, and the model that it returns."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geardiag.errors import InputError
from geardiag.inference.manifest import RefusedError
from geardiag.inference.model import Model
from geardiag.readers.batch import BadFile, CycleReader, Diagnosis, Outcome, Read, ReadCycle, SkippedFile
from geardiag.tracking.lookup import CHAMPION, find_model

if TYPE_CHECKING:
    import pandas as pd

Place = str | os.PathLike[str]
OWN_COLUMNS = ("file", "cycle", "status", "anomaly_score", "notes")


def load_model(reference: Place | int = CHAMPION) -> "Diagnoser":
    """Load a registered or exported model.

    Args:
        reference: An alias or version of the enclosing project's model, `models:/NAME@ALIAS`,
            `models:/NAME/VERSION`, or a folder from `geardiag export`.

    Raises:
        InputError: There is no such model.

    Example:
        >>> import geardiag
        >>> geardiag.load_model().uri
        'models:/gear-diagnosis/1'
    """
    return Diagnoser(*find_model(str(reference)))


@dataclass(frozen=True)
class Diagnoser:
    """A model that reads recordings. `load_model` makes one."""

    uri: str  # With its version, or the exported folder
    model: Model

    def diagnose(self, source: "Place | Iterable[Place] | pd.DataFrame") -> "pd.DataFrame":
        """Say what is wrong with each cycle.

        Args:
            source: A recording, a folder of them, a sheet that lists them in a `file` column, several of
                these, or a DataFrame as pandas reads such a file.

        Returns:
            A row for each cycle: `file`, `cycle`, a sheet's own columns, `status`, `anomaly_score`, a column named
            after each target, and `notes`. A class also has `NAME_probability`. A number has `NAME_low` and
            `NAME_high`, and with a limit `NAME_verdict`. What cannot be judged has the status `refused`, and the
            cause in its notes. Files that are no recordings are named in a warning.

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
            outcomes = list(map(self._judge, self._reader.read_frame(source)))
        else:
            outcomes = list(self.outcomes([source] if isinstance(source, str | os.PathLike) else source))
        causes = [f"{each.title}: {each.message}" for each in outcomes if not isinstance(each, Diagnosis)]
        if len(causes) == len(outcomes):
            raise InputError("\n".join(causes) or "No file was given.")
        for skipped in (each for each in outcomes if isinstance(each, SkippedFile)):
            warnings.warn(f"Skipped {skipped.file}: {skipped.message}", stacklevel=2)
        rows = [_row(each) for each in outcomes if not isinstance(each, SkippedFile)]
        table = pd.DataFrame(rows, columns=list({name: None for row in sorted(rows, key=len)[::-1] for name in row}))
        table.attrs.update(model=self.uri, caveats=self.model.manifest.caveats)
        return table

    def outcomes(self, paths: Iterable[Place]) -> Iterator[Outcome]:
        """Each cycle's diagnosis as soon as it is read, and each file or cycle that has none with the reason."""
        return map(self._judge, self._reader.read([Path(path) for path in paths]))

    @property
    def _reader(self) -> CycleReader:
        return CycleReader.for_model(self.model.manifest, rename={})

    def _judge(self, read: Read) -> Outcome:
        if not isinstance(read, ReadCycle):
            return read
        try:
            return Diagnosis(read, self.model.diagnose([read.signals])[0])
        except RefusedError as error:
            return BadFile(read.file, str(error), read.cycle)


def _row(outcome: Diagnosis | BadFile) -> dict[str, Any]:
    if isinstance(outcome, BadFile):
        return {"file": outcome.file, "cycle": outcome.cycle, "status": "refused", "notes": outcome.message}
    read, answer = outcome.read, outcome.answer
    answers = {"status": answer["status"], "anomaly_score": answer["anomaly_score"]}
    for name, target in answer["targets"].items():
        column = f"target_{name}" if name in OWN_COLUMNS else name
        details = dict(zip(("low", "high"), target.get("interval", ()), strict=False))
        details |= {key: target[key] for key in ("probability", "verdict") if key in target}
        answers |= {column: target["value"]} | {f"{column}_{key}": value for key, value in details.items()}
    sheet = {f"sheet_{k}" if k in answers or k in OWN_COLUMNS else k: value for k, value in read.sheet_row.items()}
    return {"file": read.file, "cycle": read.cycle, **sheet, **answers, "notes": " ".join(answer["notes"])}
