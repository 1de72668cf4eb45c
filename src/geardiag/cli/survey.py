"""What `geardiag init` finds in a user's recordings, before it writes anything."""

from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from geardiag.cycles.recorded import Ingested, ingest, targets_like_numbers
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.progress import Progress
from geardiag.readers.names import listed
from geardiag.readers.sources import FOLDER
from geardiag.settings.recordings import Number, OwnGear, Recordings

MOST_SHIFT, SHIFT_SHARE = 1.0, 0.03  # In seconds, and of a cycle
FEWEST_HEALTHY = 5
FEWEST_FOLDERS = 5  # With fewer as groups, the test split would take too much.


def survey_recordings(
    labels: Path, targets: list[str] | None, group: str | None, rename: dict[str, str]
) -> tuple[Recordings, list[Path]]:
    try:
        settings = Recordings(labels=labels, targets=targets or ["condition"], group=group, rename=rename)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error
    settings = settings.model_copy(update={"numbers": dict.fromkeys(targets_like_numbers(settings), Number())})
    found = ingest(settings, Progress("Reading").show)
    _show(found)
    return settings, found.files


def survey_healthy(place: Path, group: str | None, rename: dict[str, str]) -> tuple[Recordings, list[Path]]:
    """The settings for cycles that are all healthy, and their files. Enough subfolders are taken for groups."""
    settings = Recordings(labels=place, targets=[], group=group, rename=rename)
    found = ingest(settings, Progress("Reading").show)
    _show(found)
    if (count := found.table.rows["hash"].nunique()) < FEWEST_HEALTHY:
        raise InputError(
            f"{place}: {count} different cycles cannot show what is usual. It takes {FEWEST_HEALTHY} or more."
        )
    folders = set(found.table.rows[FOLDER]) if place.is_dir() and not group else set()
    if len(folders) >= FEWEST_FOLDERS and "" not in folders:
        print(f"The {len(folders)} subfolders are taken for groups, such as units. recordings.group can undo that.")
        settings = settings.model_copy(update={"group": FOLDER})
    return settings, found.files


def survey_gear(settings: OwnGear) -> tuple[list[Path], dict[str, object]]:
    """The files that will be read, and the settings that depend on what they hold."""
    from geardiag.cycles.gear import read_healthy, read_labelled
    from geardiag.fitting.checks import check_recordings
    from geardiag.fitting.drawings import read_drawings
    from geardiag.fitting.fit import Start
    from geardiag.fitting.recordings import DISPLACEMENT, recordings_of

    drawings, healthy = read_drawings(settings.drawings), read_healthy(settings, Progress("Reading").show)
    _show(healthy)
    check_recordings(start := Start.of(drawings, recordings := recordings_of(healthy.table)))
    held = Counter(" then ".join(travel.stroke.name for travel in each) for each in start.travels.values())
    print("Strokes: " + listed(f"{strokes} ({count})" for strokes, count in held.items()))
    files = healthy.files
    if settings.labelled:
        labelled = read_labelled(settings, healthy.table, Progress("Reading the labelled").show)
        counts = labelled.table.rows["condition"].value_counts()
        print("\n".join([f"Labelled: {listed(f'{name} ({n})' for name, n in counts.items())}", *labelled.notes]))
        files = [*files, *labelled.files]
    return files, {
        "dataset": "all" if start.sensors.recorded[DISPLACEMENT] else "B",
        "shift": round(min(MOST_SHIFT, SHIFT_SHARE * min(each.duration for each in recordings)), 2),
        "both_strokes": all(len(each) > 1 for each in start.travels.values()),
    }


def _show(found: Ingested) -> None:
    left_out = [f"Left out {name}: {why}" for name, why in found.left_out.items()]
    print("\n".join([*_describe(found.table), *left_out, *found.notes]))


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
