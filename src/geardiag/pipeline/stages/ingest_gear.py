"""The recordings of the user's own gear as cycle tables: the healthy ones, and any whose condition is known."""

from geardiag.cycles.gear import read_healthy, read_labelled
from geardiag.cycles.table import write_table
from geardiag.pipeline.stages.inventory import locate_gear
from geardiag.progress import Progress, say
from geardiag.settings.layout import HEALTHY, LABELLED
from geardiag.settings.params import Params


def run(params: Params) -> None:
    settings = locate_gear(params)
    found = {HEALTHY: read_healthy(settings, Progress("Reading").show)}
    if settings.labelled:
        found[LABELLED] = read_labelled(settings, found[HEALTHY].table, Progress("Reading the labelled").show)
    for path, ingested in found.items():
        for note in ingested.notes:
            say(note)
        write_table(ingested.table, path)
