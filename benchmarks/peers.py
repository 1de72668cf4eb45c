"""Run a peer in an environment of its own, because its requirements clash with ours."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE.parent / ".peers"
REQUIREMENTS = {
    "aeon": ["aeon==1.6.0", "torch==2.13.0"],
    "pyod": ["pyod==3.6.10"],
    "tensorflow": ["tensorflow-cpu==2.22.1"],
}


def peer_python(name: str) -> Path:
    """The environment is made on first use."""
    folder = ENVIRONMENTS / name
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {name} into {folder}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        ready.touch()
    return python


def run_rockets(signals: np.ndarray, labels: np.ndarray, jobs: list[dict], **other_signals: np.ndarray) -> list[dict]:
    """Each job has a `model`, a `seed` and `train` positions, and scores its `test` positions and `other_signals`.

    Returns for each job its `seconds` of fitting, and the (cycles, targets) answers for `test` and each other set.
    """
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.savez(folder / "data.npz", signals=signals, labels=labels, **other_signals)
        (folder / "jobs.json").write_text(json.dumps(jobs, default=np.ndarray.tolist))
        subprocess.run([peer_python("aeon"), HERE / "in_peers" / "rockets.py", folder], check=True)
        return json.loads((folder / "answers.json").read_text())


def run_peer(environment: str, script: str, *arguments: str, kept: Path | None = None, **arrays: np.ndarray) -> dict:
    """What a script of `in_peers` answers for these arrays. It is stored as `kept`, and then not run again."""
    if kept and kept.exists():
        return json.loads(kept.read_text())
    with TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "data.npz"), **arrays)
        subprocess.run([peer_python(environment), HERE / "in_peers" / script, scratch, *arguments], check=True)
        text = Path(scratch, "answers.json").read_text()
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(text)
    return json.loads(text)
