"""Put a registered version through the gate."""

from contextlib import ExitStack
from pathlib import Path

from geardiag.errors import InputError
from geardiag.evaluation.gate import Check, run_gate
from geardiag.inference.model import Model
from geardiag.settings.layout import CYCLES, FURTHER
from geardiag.settings.sections import Promotion
from geardiag.tracking.registry import CHAMPION, Registry


def examine(registry: Registry, version: str, pipeline: Path, floors: Promotion) -> list[Check]:
    """Score `version` and the champion afresh, on the cycles of the pipeline in that folder."""
    tables = [path for path in (pipeline / CYCLES, pipeline / FURTHER) if path.exists()]
    if not tables:
        raise InputError(f"The gate needs the cycles in {CYCLES}. Run `dvc pull` or `dvc repro` first.")
    champion = registry.aliases().get(CHAMPION)
    with ExitStack() as downloads:

        def load(version: str) -> Model:
            return Model(downloads.enter_context(registry.download(version)))

        return run_gate(load(version), load(champion) if champion else None, tables, floors)
