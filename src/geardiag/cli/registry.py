"""The commands that read and change the model registry."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.evaluation.gate import Check
    from geardiag.tracking.registry import Registry

Reason = Annotated[str, typer.Option(help="Recorded with who and when.")]


def models() -> None:
    """List the registered versions, and who changed the champion."""
    from geardiag.progress import print_table

    registry = _registry()
    registry.resolve("latest")
    aliases, summaries = registry.aliases(), {str(each.version): registry.summary(each) for each in registry.versions()}
    sets = list({name: None for _, accuracies in summaries.values() for name in accuracies})
    print(registry.name)
    print_table(
        ["version", "aliases", "architecture", *(name.replace("further", "held-out") for name in sets)],
        [
            [
                version,
                " ".join(alias for alias, target in sorted(aliases.items()) if target == version),
                architecture,
                *(f"{accuracies[name]:.1%}" if name in accuracies else "" for name in sets),
            ]
            for version, (architecture, accuracies) in summaries.items()
        ],
    )
    how = registry.how_promoted()
    print(f"\nThe champion is version {aliases['champion']} ({how})." if how else "\nThere is no champion.")
    for event in registry.history():
        print(f"  {event.when}  {event}")


def promote(
    version: Annotated[str, typer.Argument(help="A number or an alias.")] = "challenger",
    force: Annotated[bool, typer.Option("--force", help="Promote it whatever the gate says. Needs --reason.")] = False,
    reason: Reason = "",
) -> None:
    """Make a version champion, if it clears the floors and is no worse than the champion."""
    if force and not reason.strip():
        raise InputError("--force needs a --reason, which is recorded.")

    from geardiag.pipeline import promotion
    from geardiag.settings.layout import pipeline_folder
    from geardiag.settings.params import current_params

    params, registry = current_params(), _registry()
    if (number := registry.resolve(version)) == registry.aliases().get("champion"):
        print(f"Version {number} is champion already.")
        return
    if force:
        promotion.force(registry, number, reason)
    else:
        promotion.promote(registry, number, pipeline_folder(), params, reason or "It passed the gate", _print_checks)
    print(f"Version {number} is now champion of {registry.name}.")


def rollback(reason: Reason = "No reason given") -> None:
    """Make the previous champion champion again."""
    from geardiag.pipeline.promotion import roll_back

    registry = _registry()
    print(f"Version {roll_back(registry, reason)} is champion of {registry.name} again.")


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    version: Annotated[str, typer.Option(help="A number or an alias.")] = "champion",
) -> None:
    """Write a version to a folder, which `diagnose --model DIR` and `mlflow.pyfunc` both load."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder.")
    registry = _registry()
    number = registry.resolve(version)
    registry.export(number, folder)
    print(f"Wrote version {number} of {registry.name} to {folder}.")


def _registry() -> "Registry":
    from geardiag.tracking.lookup import open_registry

    return open_registry()


def _print_checks(checks: list["Check"]) -> None:
    from geardiag.progress import print_table

    rows = [[each.name, each.measured, each.required, "ok" if each.passed else "FAILED"] for each in checks]
    print_table(["check", "measured", "required", ""], rows)
