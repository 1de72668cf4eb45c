"""The outcomes of made-up units, whose true course is known."""

from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np

from geardiag.diagnosis import Diagnosis, Incomplete
from geardiag.fleet.histories import histories
from geardiag.fleet.units import follow
from geardiag.inference.task import Target
from geardiag.readers.batch import BadFile, ReadCycle
from geardiag.reports.forecasts import unit_as_lines

LEAK = Target("leak", unit="L/min", best=0, worst=20, limit=10)
BORE = Target("bore", unit="mm", best=3, worst=1, limit=2)  # It wears downwards.
MODEL = SimpleNamespace(targets=(LEAK, BORE), bias_correction={}, parts=set(), is_gear=False, advice={})
DAY = datetime(2026, 1, 1)


def unit(leaks, bores=3.0, name="A", seed=0, scatter=0.02, unfamiliar=(), **columns):
    """Diagnoses of these true sizes, two cycles a day. A column is a cell for each cycle, or None to leave it out."""
    rng, made = np.random.default_rng(seed), []
    columns = {"date": [(DAY + timedelta(n / 2)).isoformat() for n in range(len(leaks))], **columns}
    for n, sizes in enumerate(zip(leaks, np.broadcast_to(bores, len(leaks)), strict=True)):
        targets = {t.name: estimate(t, size, scatter, rng) for t, size in zip(MODEL.targets, sizes, strict=True)}
        verdicts = [each["verdict"] for each in targets.values()]
        status = "unfamiliar" if n in unfamiliar else min(verdicts, key=["fault", "undetermined", "ok"].index)
        answer = {"status": status, "anomaly_score": float(sizes[0]), "targets": targets}
        cells = {"Unit": name} | {key: cells[n] for key, cells in columns.items() if cells is not None}
        made.append(Diagnosis(ReadCycle(f"{name}/{n}.csv", None, np.array([n]), cells, row=n + 2), answer))
    return made


def estimate(target, size, scatter, rng):
    deviation = scatter * abs(target.limit - target.best)
    value = size + rng.normal(0, deviation)
    interval = [value - 2 * deviation, value + 2 * deviation]
    past = sum(target.to_wear(end) > target.to_wear(target.limit) for end in interval)
    return {"value": value, "interval": interval, "verdict": ["ok", "undetermined", "fault"][past]}


def spoilt(diagnosis, how):
    """The outcome of the same row, had it been `refused`, `incomplete` or `unfamiliar`, or had a leak of that size."""
    read, answer = diagnosis.read, diagnosis.answer
    if how in ("refused", "incomplete"):
        kind = BadFile if how == "refused" else Incomplete
        return kind(read.file, "It is spoilt.", sheet_row=read.sheet_row, row=read.row)
    if how == "unfamiliar":
        return Diagnosis(read, answer | {"status": how})
    leak = estimate(LEAK, how, 0.02, np.random.default_rng(0))
    return Diagnosis(read, answer | {"status": "fault", "targets": answer["targets"] | {"leak": leak}})


def as_listed(diagnoses):
    """With the rows' numbers of a sheet that has them in this order."""
    return [replace(each, read=replace(each.read, row=row)) for row, each in enumerate(diagnoses, start=2)]


def followed(outcomes, model=MODEL):
    return follow(histories(outcomes, model.targets), model)


def line(outcomes, target="leak", model=MODEL):
    (only,) = followed(outcomes, model)
    return next(each for each in unit_as_lines(only) if each["target"] == target)
