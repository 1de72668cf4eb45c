"""Recordings of a made-up rig."""

import numpy as np
import pandas as pd

CONDITIONS = {"healthy": (1.0, 200), "seal leak": (1.5, 150), "$low_<oil>$": (1.0, 90)}


def record(path, condition, seed):
    """A stroke that lasts longer with a leak, saved with semicolons, decimal commas and a title."""
    rng, (seconds, pressure) = np.random.default_rng(seed), CONDITIONS[condition]
    time = np.arange(round(100 * seconds) + rng.integers(10)) / 100
    stroke = pd.DataFrame(
        {
            "Time [ms]": 1000 * time,
            "Pressure [psi]": 14.5 * (pressure * np.sin(np.pi * time / time[-1]) + rng.normal(0, 3, len(time))),
            "Supply [V]": 24,
            "Operator": "night shift",
        }
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("Rig 2\n" + stroke.to_csv(sep=";", decimal=",", index=False), encoding="utf-8-sig")


def record_units(folder, units, name="unit{unit}-{number}.csv"):
    rows = []
    for unit in range(units):
        for number, condition in enumerate([*CONDITIONS] * 4):
            rows.append({"file": name.format(unit=unit, number=number), "condition": condition, "unit": f"U{unit}"})
            record(folder / rows[-1]["file"], condition, seed=100 * unit + number)
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
