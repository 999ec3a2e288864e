"""A site's files: projects, logs, surveys, stored models and outputs.

`reading` makes a log in five steps. `sources` opens a file as a table of cells. `columns` finds each quantity by its
header. `cells` and `times` turn the cells into numbers. `rows` puts them in order. `screening` and `plausibility` mark
what cannot be true.

To add a quantity, give it a `Kind` in `quantities.py` and its spellings in `headers.tsv`.
"""

from tbmjax.site.axis import Axis, axis_of, chainage_of
from tbmjax.site.geology import Geology, geology_of
from tbmjax.site.inspection import Inspection, inspect
from tbmjax.site.log import Log
from tbmjax.site.output import write_outputs
from tbmjax.site.project import Project, read_project
from tbmjax.site.quantities import DEVIATIONS, Kind, kind_of
from tbmjax.site.reading import as_logs, read_drives, read_log
from tbmjax.site.resample import by_ring, up_to_ring
from tbmjax.site.shaft import shaft_of, surveyed_spans
from tbmjax.site.verdicts import Verdict

__all__ = [
    "DEVIATIONS",
    "Axis",
    "Geology",
    "Inspection",
    "Kind",
    "Log",
    "Project",
    "Verdict",
    "as_logs",
    "axis_of",
    "by_ring",
    "chainage_of",
    "geology_of",
    "inspect",
    "kind_of",
    "read_drives",
    "read_log",
    "read_project",
    "shaft_of",
    "surveyed_spans",
    "up_to_ring",
    "write_outputs",
]
