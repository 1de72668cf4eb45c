"""`python -m geardiag.pipeline.template`, at the repository's root, writes the files that come from the template."""

from pathlib import Path

from geardiag.pipeline.template import repository_files
from geardiag.pipeline.template.project import hash_plant, write_files

write_files(Path(), repository_files())
hash_plant(Path())
