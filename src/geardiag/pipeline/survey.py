"""What `geardiag init` finds in a user's recordings, before it writes anything."""

import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path

from geardiag.cycles.collect import sample_of
from geardiag.cycles.layouts import FOLDER, Layout, open_layout
from geardiag.cycles.recorded import Ingested, ingest, numeric_targets
from geardiag.cycles.table import CycleTable
from geardiag.cycles.triggers import advise, usual_lead
from geardiag.errors import InputError
from geardiag.progress import Progress
from geardiag.readers.names import listed
from geardiag.readers.sheets import Findings, Source
from geardiag.settings.recordings import Number, OwnGear, Recordings, Trigger
from geardiag.settings.section import checked

MOST_SHIFT, SHIFT_SHARE = 1.0, 0.03  # In seconds, and of a cycle
FEWEST_HEALTHY = 5
MOST_NAMED = 10  # Of the files or columns that are left out for one reason
MOST_NUMBERED_CLASSES = 20
FEWEST_FOLDERS = 5  # With fewer as groups, the test split would take too much.


def trigger_from(condition: str | None, duration: float | None, lead: float | None) -> Trigger | None:
    """The trigger that `init`'s options describe."""
    if condition in (None, "none") and duration is None and lead is None:
        return None
    if condition in (None, "none") or duration is None:
        raise InputError("--trigger goes with --duration, the seconds that a cycle lasts. Add --lead if you wish.")
    return checked(Trigger, when=condition, duration=duration, lead=usual_lead(duration) if lead is None else lead)


def survey_recordings(settings: Recordings, may_be_logs: bool) -> tuple[Recordings, list[Path]]:
    """The settings for labelled cycles, and their files. A target of many different numbers is taken for a quantity."""
    layout = _open(settings, may_be_logs)
    counts = {name: n for name, n in numeric_targets(layout, settings).items() if name not in settings.numbers}
    numbers = {name: Number() for name, count in counts.items() if count > MOST_NUMBERED_CLASSES}
    settings = settings.model_copy(update={"numbers": settings.numbers | numbers})
    found = ingest(settings, Progress("Reading").show, layout=layout)
    _show(found)
    for name in [name for name in counts if name not in numbers]:
        option = f"--number {shlex.quote(name)}"
        print(f"The {counts[name]} values of {name} are taken for classes. For a quantity, start again with {option}.")
    return settings, found.files


def survey_healthy(settings: Recordings, may_be_logs: bool) -> tuple[Recordings, list[Path]]:
    """The settings for cycles that are all healthy, and their files. Enough subfolders are taken for groups."""
    place, layout = settings.labels, _open(settings, may_be_logs)
    found = ingest(settings, Progress("Reading").show, layout=layout)
    _show(found)
    if (count := found.table.rows["hash"].nunique()) < FEWEST_HEALTHY:
        raise InputError(
            f"{place}: {count} different cycles cannot show what is usual. It takes {FEWEST_HEALTHY} or more."
        )
    folders = set(found.table.rows[FOLDER]) if place.is_dir() and not settings.group else set()
    if len(folders) >= FEWEST_FOLDERS and "" not in folders:
        print(f"The {len(folders)} subfolders are taken for groups, such as units. recordings.group can undo that.")
        settings = settings.model_copy(update={"group": FOLDER})
    return settings, found.files


def survey_gear(settings: OwnGear, may_be_logs: bool) -> tuple[list[Path], dict[str, object]]:
    """The files that will be read, and the settings that depend on what they hold."""
    from geardiag.cycles.gear import read_healthy, read_labelled
    from geardiag.fitting.checks import check_recordings
    from geardiag.fitting.workflow import check_gear_file, start_from

    check_gear_file(settings.drawings)
    _open(settings.reading(settings.healthy), may_be_logs)
    healthy = read_healthy(settings, Progress("Reading").show)
    _show(healthy)
    start = start_from(settings.drawings, healthy.table)
    for doubt in check_recordings(start).values():
        print(doubt)
    held = Counter(" then ".join(travel.stroke.name for travel in each) for each in start.travels.values() if each)
    print("Strokes: " + listed(f"{strokes} ({count})" for strokes, count in held.items()))
    files = healthy.files
    if settings.labelled:
        labelled = read_labelled(settings, healthy.table, Progress("Reading the labelled").show)
        counts = labelled.table.rows["condition"].value_counts()
        print("\n".join([f"Labelled: {listed(f'{name} ({n})' for name, n in counts.items())}", *labelled.notes]))
        files = [*files, *labelled.files]
    return files, {
        "shift": round(min(MOST_SHIFT, SHIFT_SHARE * min(each.duration for each in start.travels)), 2),
        "both_strokes": all(len(each) != 1 for each in start.travels.values()),
    }


def _open(settings: Recordings, may_be_logs: bool) -> Layout:
    """The layout. Where its files hold several cycles each, say what to type, and stop if there is no doubt."""
    layout, advice = open_layout(settings), None
    sources = layout.sources or [Source(settings.labels, settings.labels.name)]
    with suppress(InputError):  # Reading them in earnest reports the cause.
        sample = (
            sample_of(sources[:3], settings, layout.findings if layout.sources else Findings()) if may_be_logs else []
        )
        advice = advise(sample) if sample else None
    if advice:
        trigger = advice.trigger
        options = f"--trigger {shlex.quote(trigger.when)} --duration {trigger.duration:g} --lead {trigger.lead:g}"
        message = (
            f"{sources[0].path} looks like a log of {advice.cycles} cycles. To cut the logs, start again with\n"
            f"  {options}\nor with your own duration and lead. If each file is one cycle, give --trigger none."
        )
        if advice.is_plain or not layout.sources:
            raise InputError(message)
        print(message)
    return layout


def _show(found: Ingested) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, why in found.left_out.items():
        by_reason.setdefault(why, []).append(name)
    left_out = [f"Left out {listed(names, MOST_NAMED)}: {why}" for why, names in by_reason.items()]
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
