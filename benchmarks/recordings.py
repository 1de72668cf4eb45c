"""geardiag with default settings on public recordings, beside aeon's classifiers and the usual detectors.

python benchmarks/recordings.py FOLDER   (see public_sets.py for what it holds)

labelled  `dvc repro` on each set, and the accuracy of each of its models and of each peer
arrays    `geardiag.Classifier` and MultiRocket-Hydra: accuracy, and the time to fit and predict
healthy   projects that learn from healthy cycles alone
long      `dvc repro` on matrices of ZeMA's original widths
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from geardiag import Classifier
from geardiag.inference.features import SegmentStatistics
from geardiag.inference.model import Model
from geardiag.reports.wording import markdown_table
from geardiag.settings.layout import PACKAGES

from commands import watch
from peers import run_peer
from projects import Project
from public_sets import HEALTHY_CLASS, NAMES, ZEMA_HEALTHY, HealthyTask, PublicSet, healthy_task, load, write_wide_zema

PEERS = ("MiniRocket", "QUANT", "MultiRocket-Hydra")
FALSE_ALARMS = 0.02
PEERS_FEATURES = SegmentStatistics(6)  # For the detectors, which read no time series

Count = tuple[int, int]  # Right answers, of all. With several targets each counts.


@dataclass(frozen=True)
class Benchmark:
    data: Path
    scratch: Path
    names: Sequence[str]
    peers: Sequence[str]

    def labelled(self) -> Iterator[str]:
        counts: dict[str, list[Count]] = {}
        costs = []
        for name in self.names:
            data = load(name, self.data)
            if not (sheet := self.scratch / name / "recordings/labels.csv").exists():
                data.write(sheet.parent)
            project, cost = self._train(name, *_labelled_options(data.labels))
            scores = project.scores
            ours = (
                {"geardiag": scores["best"]}
                | {f"- {model}": model for model in scores["models"]}
                | {f"- {model}": same for model, same in scores.get("same_as", {}).items()}
            )
            for title, model in ours.items():
                shares = [target["best_guess"] for target in scores["models"][model]["test"]["targets"].values()]
                counts.setdefault(title, []).append(tuple(sum(s[key] for s in shares) for key in ("hits", "count")))
            for peer in self.peers:
                counts.setdefault(peer, []).append(self._peer(peer, name, data)[0])
            test = scores["models"][scores["best"]]["test"]
            is_champion = bool(project.query("SELECT * FROM registered_model_aliases WHERE alias = 'champion'"))
            unfamiliar = f"{100 * test['status']['unfamiliar']['value']:.1f}"
            costs.append([name, scores["best"], unfamiliar, "yes" if is_champion else "no", *cost])
        yield self._accuracy_table(counts)
        yield markdown_table(
            ["Set", "Registered", "Unfamiliar [%]", "Champion", "dvc repro [min]", "Memory [GB]"], costs
        )

    def arrays(self) -> Iterator[str]:
        results: dict[str, list[tuple[Count, float]]] = {"Classifier": [], PEERS[-1]: []}
        for name in self.names:
            data, started = load(name, self.data), time.perf_counter()
            train, test, groups = data.signals[~data.test], data.signals[data.test], data.groups[~data.test]
            answers = [
                Classifier().fit(train, y, groups).predict(test) for y in data.labels[~data.test].to_numpy(str).T
            ]
            results["Classifier"].append((_count(answers, data), time.perf_counter() - started))
            results[PEERS[-1]].append(self._peer(PEERS[-1], name, data))
        yield self._accuracy_table({model: [count for count, _ in each] for model, each in results.items()})
        seconds = {model: [taken for _, taken in each] for model, each in results.items()}
        rows = [[model, *(f"{value:.0f}" for value in [*each, sum(each)])] for model, each in seconds.items()]
        yield markdown_table(["Fit and predict [s]", *self.names, "Sum"], rows)
        yield f"Classifier takes {np.divide(*map(sum, seconds.values())):.2f} of the time."

    def healthy(self) -> Iterator[str]:
        aurocs: dict[str, dict[tuple[str, str], float]] = {}
        caught: dict[str, dict[tuple[str, str], float]] = {}
        flags: dict[str, dict[str, str]] = {}
        for name in (name for name in HEALTHY_CLASS if name in self.names):
            task = healthy_task(name, self.data)
            cycles = np.concatenate([task.healthy, *task.faulty.values()])
            kinds = np.repeat(["healthy", *task.faulty], [len(task.healthy), *map(len, task.faulty.values())])
            features = {"train": PEERS_FEATURES(task.train), "test": PEERS_FEATURES(cycles)}
            found = {"geardiag": self._detect(name, task, cycles)} | run_peer("pyod", "detectors.py", **features)
            for model, (scores, flagged) in found.items():
                for kind in task.faulty:
                    shown = np.isin(kinds, ["healthy", kind])
                    is_faulty, own = kinds[shown] == kind, np.array(scores)[shown]
                    aurocs.setdefault(model, {})[name, kind] = roc_auc_score(is_faulty, own)
                    false_alarms, found_faults, _ = roc_curve(is_faulty, own, drop_intermediate=False)
                    caught.setdefault(model, {})[name, kind] = found_faults[false_alarms <= FALSE_ALARMS].max()
                counts = [np.array(flagged)[members] for members in (kinds != "healthy", kinds == "healthy")]
                flags.setdefault(model, {})[name] = "; ".join(f"{each.sum()}/{len(each)}" for each in counts)
        yield _by_set("AUROC", aurocs, "{:.3f}")
        yield _by_set(f"Caught at {FALSE_ALARMS:.0%} false alarms", caught, "{:.0%}")
        rows = [[model, *each.values()] for model, each in flags.items()]
        yield markdown_table(["Flagged: faulty; healthy", *flags["geardiag"]], rows)

    def long(self) -> Iterator[str]:
        if not (folder := self.scratch / "long/recordings").exists():
            write_wide_zema(self.data, folder)
        project, (minutes, gigabytes) = self._train("long", *_labelled_options(ZEMA_HEALTHY))
        accuracy = project.scores["models"][project.scores["best"]]["test"]["best_guess"]
        yield (
            f"At ZeMA's original widths `dvc repro` took {minutes} min and {gigabytes} GB. "
            f"All four parts were right in {accuracy['hits']} of {accuracy['count']} test cycles."
        )

    def _train(self, name: str, *options: str) -> tuple[Project, list[str]]:
        """The trained project, with the minutes and gigabytes that it took."""
        project, cost = Project(self.scratch / name / "project"), self.scratch / name / "cost.txt"
        if not cost.exists():
            Project(self.scratch / name).run("geardiag", "init", "project", *options)
            seconds, gigabytes, _ = watch(project, "dvc", "repro")
            cost.write_text(f"{seconds / 60:.1f} {gigabytes:.1f}")
        return project, cost.read_text().split()

    def _peer(self, peer: str, name: str, data: PublicSet) -> tuple[Count, float]:
        arrays = {"train": data.signals[~data.test], "test": data.signals[data.test]}
        labels, kept = data.labels[~data.test].to_numpy(str), self.scratch / f"peers/{name}-{peer}.json"
        result = run_peer("aeon", "classifiers.py", peer, kept=kept, labels=labels, **arrays)
        return _count(result["answers"], data), result["seconds"]

    def _detect(self, name: str, task: HealthyTask, cycles: np.ndarray) -> tuple[list[float], list[bool]]:
        """Each cycle's anomaly score and whether it is flagged, by a project made from the healthy cycles' files."""
        name = f"{name}-healthy"
        for number, cycle in enumerate(task.train):
            file = (
                self.scratch
                / name
                / "recordings"
                / ("" if task.groups is None else task.groups[number])
                / f"{number}.csv"
            )
            file.parent.mkdir(parents=True, exist_ok=True)
            pd.DataFrame(cycle.T).add_prefix("channel").to_csv(file, index=False)
        project, _ = self._train(name, "--healthy", "recordings")
        model = Model(project.folder / PACKAGES / project.scores["best"])
        answers = model.diagnose([model.stack({f"channel{n}": each for n, each in enumerate(c)}) for c in cycles])
        return [answer["anomaly_score"] for answer in answers], [answer["status"] != "ok" for answer in answers]

    def _accuracy_table(self, counts: dict[str, list[Count]]) -> str:
        rows = [
            [
                model,
                *(f"{100 * hits / count:.1f} ({hits})" for hits, count in each),
                f"{100 * np.divide(*zip(*each, strict=True)).mean():.1f}",
            ]
            for model, each in counts.items()
        ]
        totals = (count for _, count in next(iter(counts.values())))
        titles = [f"{name} ({count})" for name, count in zip(self.names, totals, strict=True)]
        return markdown_table(["Accuracy [%] (count)", *titles, "Mean"], rows)


def _by_set(title: str, scores: dict[str, dict[tuple[str, str], float]], pattern: str) -> str:
    table = pd.DataFrame(scores)
    table.loc[("Mean of the sets", ""), :] = table.groupby(level=0).mean().mean()
    titles = [" ".join(each).strip() for each in table.index]
    return markdown_table([title, *titles], [[model, *map(pattern.format, table[model])] for model in table])


def _labelled_options(targets: Sequence[str]) -> list[str]:
    options = ["--recordings", "recordings/labels.csv", "--group", "group"]
    return options + [word for target in targets for word in ("--target", target)]


def _count(answers: Sequence[Sequence[str]], data: PublicSet) -> Count:
    right = data.labels[data.test].to_numpy(str) == np.array(answers).T
    return int(right.sum()), right.size


if __name__ == "__main__":
    parts = ["labelled", "arrays", "healthy", "long"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="those of the part `labelled`")
    parser.add_argument("--keep", type=Path, help="where to keep projects and peers' answers, which are then reused")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        benchmark = Benchmark(
            arguments.folder, (arguments.keep or Path(temporary)).resolve(), arguments.sets, arguments.peers
        )
        for part in arguments.parts:
            for text in getattr(benchmark, part)():
                print(text, end="\n\n", flush=True)
