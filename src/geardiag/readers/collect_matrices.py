"""Reading the labelled cycles of the matrices beside a label sheet."""

from collections.abc import Sequence
from pathlib import Path

from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.collected import Collected, LabelledCycle, Progress
from geardiag.readers.findings import Findings
from geardiag.readers.formats import is_data_file, is_hidden
from geardiag.readers.matrices import Matrix, channel_name, read_matrices, stack
from geardiag.readers.names import key, listed, natural_order
from geardiag.settings.recordings import Recordings

NARROWEST_MATRIX = 10  # With fewer columns it is a table of labels or settings.


def collect_matrices(count: int, settings: Recordings, findings: Findings, on_progress: Progress) -> Collected:
    """The matrices beside a sheet of `count` rows."""
    sheet, files = settings.labels, files_beside(settings.labels)
    matrices: list[Matrix] = []
    for done, path in enumerate(files, 1):
        with findings.about(path):
            matrices += _channel_matrices(path, settings, findings)
        limits.check_table_size(count, len(matrices), max((matrix.width for matrix in matrices), default=0))
        on_progress(done, len(files))
    matrices = _checked(matrices, count, settings, findings)
    findings.raise_problems()
    findings.files += dict.fromkeys(matrix.path for matrix in matrices)
    names = settings.channels or [matrix.name for matrix in matrices]
    channels = [Channel(name, matrix.unit) for name, matrix in zip(names, matrices, strict=True)]
    signals = stack(matrices, channels)
    if slower := [matrix.name for matrix in matrices if matrix.width < signals.shape[2]]:
        findings.notes.append(f"Interpolated to the widest matrix's {signals.shape[2]:,} samples: {listed(slower)}.")
    cycles = [LabelledCycle(str(i + 1), i, sheet, str(i + 1), cycle) for i, cycle in enumerate(signals)]
    return Collected(channels, settings.rate, cycles)


def files_beside(sheet: Path) -> list[Path]:
    files = (path for path in sheet.parent.iterdir() if path.is_file() and path != sheet and not is_hidden(path.name))
    return sorted(files, key=natural_order)


def _channel_matrices(path: Path, settings: Recordings, findings: Findings) -> list[Matrix]:
    listed_keys = {key(name) for name in settings.channels or []}
    is_wanted = not listed_keys or key(channel_name(path.stem, settings.rename)[0]) in listed_keys
    if not is_data_file(path) or not (is_wanted or path.suffix.lower() == ".mat"):
        findings.left_out[path.name] = "not in recordings.channels" if is_data_file(path) else "not a known format"
        return []
    matrices = read_matrices(path, settings.rename)
    if not matrices:
        findings.left_out[path.name] = "not a matrix of numbers"
    kept = []
    for matrix in matrices:
        name = path.name if len(matrices) == 1 else f"{path.name}: {matrix.name}"
        if listed_keys and key(matrix.name) not in listed_keys:
            findings.left_out[name] = "not in recordings.channels"
        elif not listed_keys and matrix.width < NARROWEST_MATRIX:
            findings.left_out[name] = f"{matrix.width} columns are too few for a channel"
        else:
            kept.append(matrix)
    return kept


def _checked(matrices: Sequence[Matrix], count: int, settings: Recordings, findings: Findings) -> list[Matrix]:
    """The matrices in the order of recordings.channels, with their problems put down in `findings`."""
    sheet = settings.labels
    by_name: dict[str, Matrix] = {}
    for matrix in matrices:
        if (first := by_name.setdefault(key(matrix.name), matrix)) is not matrix:
            findings.refuse(matrix.path, f"{first.path.name} holds the channel {matrix.name} already.")
        if len(matrix.values) != count:
            findings.refuse(
                matrix.path, f"it has {len(matrix.values):,} rows, but {sheet.name} labels {count:,} cycles."
            )
        if problems := list(matrix.problems.values()):
            others = f" {len(problems) - 1:,} more rows are bad too." if len(problems) > 1 else ""
            findings.refuse(matrix.path, problems[0] + others)
    if not matrices:
        findings.refuse(sheet, "it has no `file` column, and no channel's matrix lies beside it.")
    elif missing := [name for name in settings.channels or [] if key(name) not in by_name]:
        findings.refuse(sheet, f"no matrix for channel {listed(missing)} lies beside it.")
    return [by_name[name] for name in map(key, settings.channels or by_name) if name in by_name]
