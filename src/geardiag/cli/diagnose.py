"""`geardiag diagnose`."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geardiag.cli.context import open_registry
from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.inference.model import Model

MODEL_URI = re.compile(r"(?:models:/(?P<name>[\w-]+)[@/])?(?P<version>[\w-]+)")
MOST_REPORTED_CYCLES = 20


def diagnose(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings, or folders of them.")],
    model: Annotated[
        str,
        typer.Option(
            metavar="URI", help="An alias, a version, models:/NAME@ALIAS, models:/NAME/VERSION, or an exported folder."
        ),
    ] = "champion",
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page that shows why.")] = None,
) -> None:
    """Say what is wrong with each cycle. A bad file is named, and the others are still diagnosed."""
    from geardiag.cycles.readers.batch import BadFile, read_cycles
    from geardiag.inference.manifest import RefusedError

    if report and report.suffix.lower() not in (".html", ".htm"):  # Or `--report *.csv` would overwrite a recording.
        raise InputError(f"--report needs a file ending in .html, not {report}.")
    refused = 0
    reported: list[Any] = []
    with _open_model(model) as (label, loaded):
        manifest = loaded.manifest
        for cycle in read_cycles(files, manifest.channels, manifest.rate, manifest.rename):
            place = {"file": cycle.file} | (
                {"cycle": cycle.cycle} if not isinstance(cycle, BadFile) and cycle.cycle else {}
            )
            try:
                if isinstance(cycle, BadFile):
                    raise RefusedError(cycle.message)
                result = {**place, "model": label, **loaded.diagnose([cycle.signals])[0]}
            except RefusedError as error:
                print(f"Error: {_title(place)}: {error}", file=sys.stderr)
                refused += 1
                continue
            print(json.dumps(result) if as_json else _as_text(result))
            if report and len(reported) <= MOST_REPORTED_CYCLES:
                reported.append((_title(place), cycle.signals, result))
        if report and reported:
            _write_report(report, loaded, label, reported)
    if not as_json:
        print(" ".join([f"Model: {label} ({manifest.architecture}).", *manifest.caveats]), file=sys.stderr)
    raise typer.Exit(InputError.exit_status if refused else 0)


@contextmanager
def _open_model(reference: str) -> Iterator[tuple[str, "Model"]]:
    from geardiag.inference.manifest import MANIFEST
    from geardiag.inference.model import Model

    folder = Path(reference)
    if reference != "champion" and (folder / MANIFEST).is_file():
        try:
            exported = Model(folder)
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise InputError(f"{folder} is not a whole exported model: {error}") from error
        yield str(folder), exported
    elif match := MODEL_URI.fullmatch(reference):
        registry = open_registry(match["name"])
        version = registry.resolve(match["version"])
        with registry.download(version) as downloaded:
            yield f"models:/{registry.name}/{version}", Model(downloaded)
    else:
        raise InputError(f"--model {reference} is neither a models:/ URI nor a folder from `geardiag export`.")


def _write_report(path: Path, model: "Model", label: str, cycles: list[Any]) -> None:
    from geardiag.cli.start import current_plant
    from geardiag.reports.diagnosis import diagnosis_page

    plant = current_plant() if model.manifest.regime else None
    path.write_text(diagnosis_page(model, label, cycles[:MOST_REPORTED_CYCLES], plant), encoding="utf-8")
    limited = f", of the first {MOST_REPORTED_CYCLES} cycles" if len(cycles) > MOST_REPORTED_CYCLES else ""
    print(f"Wrote {path}{limited}.", file=sys.stderr)


def _title(place: dict[str, Any]) -> str:
    return place["file"] + (f", cycle {place['cycle']}" if "cycle" in place else "")


def _as_text(result: dict[str, Any]) -> str:
    answers = [f"{name}: {_answer_as_text(answer)}" for name, answer in result["targets"].items()]
    if result["unfamiliar"]:
        lead = "UNFAMILIAR. It is unlike the cycles that the model learned from, so do not rely on this:"
        return "\n  ".join([f"{_title(result)}: {lead}", *answers, *result["notes"]])
    separator = " " if len(answers) == 1 else "\n  "
    return "\n  ".join([separator.join([f"{_title(result)}:", *answers]), *result["notes"]])


def _answer_as_text(answer: dict[str, Any]) -> str:
    if "probability" in answer:
        return f"{answer['value']} ({min(answer['probability'], 0.999):.1%})"
    (low, high), unit = answer["interval"], f" {answer['unit']}" if answer["unit"] else ""
    estimate = f"{answer['value']:.3g}{unit} ({low:.3g} to {high:.3g})"
    return f"{answer['verdict']}, {estimate}, limit {answer['limit']:g}" if "verdict" in answer else estimate
