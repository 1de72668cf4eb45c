"""What `geardiag init` finds in a user's recordings, before it writes anything."""

from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from geardiag.cycles.recorded import ingest, targets_like_numbers
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.progress import Progress
from geardiag.readers.names import listed
from geardiag.settings.recordings import Number, Recordings


def survey_recordings(
    labels: Path, targets: list[str] | None, group: str | None, rename: dict[str, str]
) -> tuple[Recordings, list[Path]]:
    try:
        settings = Recordings(labels=labels, targets=targets or ["condition"], group=group, rename=rename)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error
    settings = settings.model_copy(update={"numbers": dict.fromkeys(targets_like_numbers(settings), Number())})
    found = ingest(settings, Progress("Reading").show)
    left_out = [f"Left out {name}: {why}" for name, why in found.left_out.items()]
    print("\n".join([*_describe(found.table), *left_out, *found.notes]))
    return settings, found.files


def _describe(table: CycleTable) -> list[str]:
    shortest, longest = table.rows["samples"].min(), table.rows["samples"].max()
    length = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    lines = [
        f"{len(table):,} cycles of {length} samples" + (f" at {table.rate:g} Hz" if table.rate else ""),
        "Channels: " + ", ".join(channel.label for channel in table.channels),
    ]
    for target in table.targets:
        counts = Counter(table.rows[target.name])
        classes = listed(f"{name} ({counts[name]})" for name in target.classes)
        lines.append(f"Target {target.name}: {classes or f'a number, from {min(counts):g} to {max(counts):g}'}")
    return lines
