"""Change the champion: through the gate, by force, or back to the one before."""

from collections.abc import Callable
from pathlib import Path

from geardiag.errors import InputError, PromotionRefusedError
from geardiag.evaluation.gate import Check, against_recordings, run_gate
from geardiag.settings.layout import CYCLES
from geardiag.settings.params import Params
from geardiag.tracking.registry import ROLLED_BACK, Registry
from geardiag.tracking.versions import CHAMPION


def promote(
    registry: Registry,
    version: str,
    pipeline: Path,
    params: Params,
    reason: str,
    on_checks: Callable[[list[Check]], None] = lambda checks: None,
) -> None:
    """Make `version` champion if it passes the gate on the cycles of the pipeline in that folder, or else raise."""
    floors, sort = params.promotion, params.sort
    assert floors is not None
    tables = [pipeline / path for path in (CYCLES, sort.held_out) if path]
    if not all(path.exists() for path in tables):
        raise InputError(f"The gate needs the cycles in {CYCLES}. Run `dvc pull` or `dvc repro` first.")
    with registry.store.location.lock():
        champion, challenger = registry.aliases().get(CHAMPION), registry.load(version)
        checks = run_gate(challenger, registry.load(champion) if champion else None, tables, floors)
        if sort.fits_plant:
            checks += against_recordings(challenger, pipeline, floors.recorded)
        on_checks(checks)
        failures = [each.failure for each in checks if not each.passed]
        registry.record_gate(version, failures)
        if failures:
            lead = f"Version {version} is not champion, as the gate refused it:"
            raise PromotionRefusedError("\n  - ".join([lead, *failures]))
        if registry.aliases().get(CHAMPION) != champion:
            raise PromotionRefusedError("Someone changed the champion meanwhile. Run the command again.")
        registry.set_champion(version, "promoted", reason)


def force(registry: Registry, version: str, reason: str) -> None:
    registry.load(version)  # Not even force makes a champion that cannot be loaded.
    with registry.store.location.lock():
        registry.set_champion(version, "forced", reason)


def roll_back(registry: Registry, reason: str) -> str:
    """Make the previous champion champion again, and return its version."""
    with registry.store.location.lock():
        if (previous := registry.predecessor()) is None:
            raise InputError(f"{registry.name} has no earlier champion to go back to.")
        registry.set_champion(previous, ROLLED_BACK, reason)
    return previous
