"""What other machines do differently, as far as it can be imitated on this one."""

import ntpath
import os
import re
import shutil
import sys
import tomllib
from importlib.metadata import distributions, packages_distributions
from pathlib import Path
from types import SimpleNamespace

import grimp
import psutil
import pytest
import torch
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import geardiag
from geardiag.imports import code_hashes
from geardiag.networks import ResidualNet
from geardiag.pipeline.stages import dvc_guard, inventory
from geardiag.pipeline.template.project import create_project
from geardiag.settings.params import load_params
from geardiag.settings.recordings import Recordings

from projects import Project
from strokes import record_units

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("python", ["3.11.2", "3.13.0"])
def test_every_pinned_package_admits_the_pythons_that_we_name(python):
    pinned = (ROOT / "constraints.txt").read_text().split()
    packages = [each for each in distributions() if f"{each.name}=={each.version}" in pinned]
    assert len(packages) > 100
    assert [
        each.name for each in packages if python not in SpecifierSet(each.metadata.get("Requires-Python", ""))
    ] == []


def test_the_docs_install_the_tested_versions_and_say_how_to_go_without_cuda():
    pages = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    commands = re.findall(r"pip install [^`\n]*", pages)
    assert [command for command in commands if "--constraint" not in command] == []
    assert any("/whl/cpu" in command for command in commands)


def test_channels_last_is_for_the_cpu_alone():
    network, layouts = ResidualNet(3, 100, 2), []
    network.stem.register_forward_pre_hook(lambda _, inputs: layouts.append(inputs[0].is_contiguous()))
    for device in ("cpu", "meta"):
        network.to(device)(torch.zeros(2, 3, 100, device=device))
    assert layouts == [False, True]


def test_recordings_may_lie_on_another_drive(tmp_path, monkeypatch):
    def relpath(path, start="."):
        def on_drive(place):
            return ("D:" if "recordings" in str(place) else "C:") + str(Path(place).absolute())

        return ntpath.relpath(on_drive(path), on_drive(start)).replace("\\", "/")

    record_units(tmp_path / "files/recordings", 1)
    labels = tmp_path / "files/recordings/labels.csv"
    monkeypatch.setattr(os.path, "relpath", relpath)
    create_project(tmp_path / "rig", Recordings(labels=labels), [labels])
    monkeypatch.chdir(tmp_path / "rig")
    Path("data").mkdir()
    inventory.run(load_params(Path("params.yaml")))
    assert "unit0-0.csv" in Path("data/inventory.json").read_text()


def test_line_ends_change_no_hash_of_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    hashes = []
    for source in (b"a = 1\nb = 2\n", b"a = 1\r\nb = 2\r\n", b"a = 1\nb = 3\n"):
        Path("line_ends.py").write_bytes(source)
        hashes.append(code_hashes(["line_ends"]))
    assert hashes[0] == hashes[1] != hashes[2]


def test_every_library_that_we_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = [*project["dependencies"], *project["optional-dependencies"]["mdf"]]
    declared = {canonicalize_name(Requirement(each).name) for each in listed}
    modules = grimp.build_graph("geardiag", include_external_packages=True, cache_dir=None).modules
    libraries = {each.partition(".")[0] for each in modules} - {"geardiag", *sys.stdlib_module_names}
    providers = packages_distributions()
    assert [name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers[name]))] == []


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="It needs a limit on CPUs.")
def test_a_model_keeps_to_the_cpus_that_it_may_use(quick):
    script = """
import os
os.environ.pop("OMP_NUM_THREADS")
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import geardiag
model = geardiag.load_model()
model.diagnose("leak.csv")
print(len({cpu for thread in os.listdir("/proc/self/task") for cpu in os.sched_getaffinity(int(thread))}))
"""
    assert quick.run(sys.executable, "-c", script).stdout == "1\n"


def test_simulating_needs_no_folder_for_numbas_cache(tmp_path):
    (tmp_path / "taken").touch()
    code = shutil.copytree(Path(geardiag.__file__).parent, tmp_path / "geardiag", ignore=lambda *_: ["__pycache__"])
    (code / "plant/__pycache__").touch()  # Files where folders would be made stop even root.
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "taken"))
    Project(tmp_path, nowhere).run(sys.executable, "-m", "geardiag", "simulate", "-o", "cycle.csv")
    assert (tmp_path / "cycle.csv").exists()


def test_loading_the_champion_writes_nothing_even_after_a_move(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    shutil.rmtree(project.folder / ".geardiag")
    (project.folder / ".geardiag").touch()
    assert project.diagnose("leak.csv") == quick.diagnose("leak.csv")
    assert (project.folder / "mlflow.db").read_bytes() == (quick.folder / "mlflow.db").read_bytes()


def test_a_stage_writes_the_same_bytes_on_windows_and_runs_the_checkouts_code_to_its_end(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    shutil.copytree(Path(geardiag.__file__).parent, project.folder / "src/geardiag")
    for file in (project.folder / "src/geardiag").rglob("*.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    (project.folder / "data/version.txt").unlink()
    as_windows = """
import _pyio, io, os, runpy
os.linesep, io.open = "\\r\\n", _pyio.open
os.execve = lambda *arguments: os._exit(0)
runpy.run_module("geardiag", run_name="__main__")
"""
    project.run(sys.executable, "-c", as_windows, "stage", "check")
    assert (project.folder / "data/version.txt").read_bytes() == (quick.folder / "data/version.txt").read_bytes()


@pytest.mark.parametrize(
    "words", [[r"C:\env\Scripts\DVC.exe", "repro"], [r"C:\env\python.exe", r"C:\env\Scripts\dvc.exe", "repro"]]
)
def test_the_guard_knows_dvc_on_windows(words, monkeypatch):
    dvc = SimpleNamespace(cmdline=lambda: words)
    launcher, shell = (SimpleNamespace(cmdline=lambda name=name: [name]) for name in ("geardiag.exe", "cmd.exe"))
    monkeypatch.setattr(psutil.Process, "parents", lambda _: [launcher, shell, dvc])
    assert dvc_guard._dvc_process() is dvc
