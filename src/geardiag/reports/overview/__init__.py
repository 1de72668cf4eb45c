"""What a model is for, how good it is, on what data, and what it misses. The report and the card open with these."""

from pathlib import Path

from geardiag.evaluation.results import Results
from geardiag.inference.manifest import Manifest
from geardiag.models.candidate import Candidate
from geardiag.plant.parameters import load_plant
from geardiag.reports.overview.common import Overview
from geardiag.reports.overview.gear import GearOverview
from geardiag.reports.overview.recordings import HealthyOnlyOverview, LabelledOverview
from geardiag.settings import sorts
from geardiag.settings.layout import PACKAGES
from geardiag.settings.params import Params

BY_SORT: dict[sorts.Sort, type[Overview]] = {
    sorts.SIMULATED: GearOverview,
    sorts.OWN_GEAR: GearOverview,
    sorts.LABELLED: LabelledOverview,
    sorts.HEALTHY_ONLY: HealthyOnlyOverview,
}


def overview_of(candidate: Candidate, results: Results, params: Params) -> Overview:
    """For a model of the pipeline in the current folder."""
    manifest, scores = Manifest.load(PACKAGES / candidate.name), results.models[candidate.name]
    faults = load_plant(Path(params.simulate.plant)).faults_in(params.simulate.regime) if params.simulate else {}
    faults = {name: fault for name, fault in faults.items() if name in manifest.advice}
    detector = results.novelty[candidate.dataset]
    return BY_SORT[params.sort](manifest, candidate.record, scores, detector, results.split, faults)
