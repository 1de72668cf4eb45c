"""The commands that read and change the model registry."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from geardiag.cli.context import current_params, open_registry, pipeline_folder
from geardiag.errors import InputError, PromotionRefusedError

Reason = Annotated[str, typer.Option(help="Recorded with who and when.")]


def models() -> None:
    """List the registered versions, and who changed the champion."""
    registry = open_registry()
    registry.resolve("latest")
    aliases, versions = registry.aliases(), registry.versions()
    scores = [key for key in ("validation_accuracy", "test_accuracy", "further_accuracy") if key in versions[-1].tags]
    print(registry.name)
    _print_table(
        ["version", "aliases", "architecture", *(key.removesuffix("_accuracy") for key in scores)],
        [
            [
                str(version.version),
                " ".join(alias for alias, target in sorted(aliases.items()) if target == str(version.version)),
                version.tags.get("architecture", ""),
                *(f"{float(version.tags[key]):.1%}" if key in version.tags else "" for key in scores),
            ]
            for version in versions
        ],
    )
    standing = registry.standing()
    print(f"\nThe champion is version {aliases['champion']} ({standing})." if standing else "\nThere is no champion.")
    for event in registry.history():
        print(f"  {event.when}  version {event.version} {event.action} by {event.who}: {event.why}")


def promote(
    version: Annotated[str, typer.Argument(help="A number or an alias.")] = "challenger",
    force: Annotated[bool, typer.Option("--force", help="Promote it whatever the gate says. Needs --reason.")] = False,
    reason: Reason = "",
) -> None:
    """Make a version champion, if it clears the floors and is no worse than the champion."""
    if force and not reason.strip():
        raise InputError("--force needs a --reason, which is recorded.")
    floors, registry = current_params().promotion, open_registry()
    number = registry.resolve(version)

    from geardiag.inference.model import Model
    from geardiag.tracking.promotion import examine

    with registry.store.location.lock():
        champion = registry.aliases().get("champion")
        if number == champion:
            print(f"Version {number} is champion already.")
            return
        if force:
            with registry.download(number) as folder:
                Model(folder)  # Not even force makes a champion that cannot be loaded.
        else:
            assert floors is not None
            checks = examine(registry, number, pipeline_folder(), floors)
            _print_table(
                ["check", "measured", "required", ""],
                [[c.name, c.measured, c.required, "ok" if c.passed else "FAILED"] for c in checks],
            )
            if failed := [check.name for check in checks if not check.passed]:
                raise PromotionRefusedError(f"Version {number} is refused. It fails on {'; '.join(failed)}.")
            if registry.aliases().get("champion") != champion:
                raise PromotionRefusedError("Someone changed the champion meanwhile. Run the command again.")
        registry.crown(number, "forced" if force else "promoted", reason or "It passed the gate")
    print(f"Version {number} is now champion of {registry.name}.")


def rollback(reason: Reason = "No reason given") -> None:
    """Make the previous champion champion again."""
    registry = open_registry()
    with registry.store.location.lock():
        if (previous := registry.predecessor()) is None:
            raise InputError(f"{registry.name} has no earlier champion to go back to.")
        registry.crown(previous, "rolled back", reason)
    print(f"Version {previous} is champion of {registry.name} again.")


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    version: Annotated[str, typer.Option(help="A number or an alias.")] = "champion",
) -> None:
    """Write a version's ONNX graph and all that goes with it, for `diagnose --model DIR`."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder.")
    registry = open_registry()
    number = registry.resolve(version)
    with registry.download(number) as downloaded:
        shutil.copytree(downloaded, folder, dirs_exist_ok=True)
    print(f"Wrote version {number} of {registry.name} to {folder}.")


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
