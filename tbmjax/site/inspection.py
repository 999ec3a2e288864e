"""What a log holds, what is wrong with it, and which jobs it can serve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.files import write_files
from tbmjax.results import Result, about
from tbmjax.site import doubts, resample
from tbmjax.site.axis import axis_of
from tbmjax.site.drafting import project_text
from tbmjax.site.geology import geology_of
from tbmjax.site.guesses import unknown_columns
from tbmjax.site.log import DATES, Log
from tbmjax.site.quantities import DEVIATIONS
from tbmjax.site.reading import NO_ORDER, read_log
from tbmjax.site.sources import Source
from tbmjax.site.verdicts import Verdict, rows_text
from tbmjax.text import say

_GAP_STEPS = 10  # usual steps of time that make a gap
_MOST_UNKNOWN = 60  # unknown columns that are shown; the project file and the JSON have them all


@dataclass(frozen=True, kw_only=True)
class Inspection(Result):
    """A log, described.

    Attributes:
        log: The log as it was read.
        file: Its file's name.
        rows: How many data rows the file has.
        columns: How many columns.
        rings: How many rings; None if nothing tells.
        readings: Each quantity's column, unit, whether that is assumed, median in it, and how many cells are missing,
            how many are spikes (impossible or contradicted), and how many are not believed in all.
        findings: What the screening found: each quantity, column, file, verdict and cause, with its data rows.
        unknown: Each column that holds no known quantity, with its range and what it is likely to be.
        standstill_rows: How many rows show no advance.
        dead_sensors: The headers of the columns that never change.
        time_gaps: The usual step [s], and the count and the longest [h] of the gaps in time.
        faults: For each quantity that cannot be used, the cause and the remedy. Each is also a warning.
        absent: The same for each quantity that is not in the file.
        jobs: For each job, whether the log is "ready" for it, and what else it "needs".
    """

    log: Log = field(repr=False)
    file: str
    rows: int
    columns: int
    rings: int | None
    readings: dict[str, dict[str, Any]] = field(metadata={"key": "quantities"})
    findings: list[dict[str, Any]]
    unknown: list[dict[str, Any]]
    standstill_rows: int
    dead_sensors: list[str]
    time_gaps: dict[str, float]
    faults: dict[str, str]
    absent: dict[str, str]
    jobs: dict[str, dict[str, Any]]

    @property
    def quantities(self) -> pd.DataFrame:
        """The `readings` as a table, with a row for each quantity."""
        return pd.DataFrame.from_dict(self.readings, orient="index")

    def main_table(self) -> pd.DataFrame:
        """The quantities for a reader: an assumed unit is marked, and the time's median is a date."""
        rows = []
        for name, known in self.readings.items():
            row = {"quantity": name} | {key: value for key, value in known.items() if key not in {"assumed", "spikes"}}
            if known["assumed"]:
                row["unit"] += " (assumed)"
            if name == "time" and DATES[0] < known["median"] < DATES[1]:
                row |= {"median": f"{pd.Timestamp(known['median'], unit='s'):%Y-%m-%d}", "unit": ""}
            rows.append(row)
        return pd.DataFrame(rows)

    def shown_tables(self) -> list[pd.DataFrame]:
        """The quantities, the readings that were not believed, and the unknown columns with any guesses first."""
        findings = [
            {"not believed": quantity, "because": fault.cause, "count": len(fault.rows), "rows": rows_text(fault.rows)}
            for fault in doubts.faults(self.log, list(self.log.columns))
            for quantity in fault.quantities
        ]
        unknown = [
            {"unknown column": found["column"], "low": found["low"], "high": found["high"]}
            | {"likely": ", ".join(found["likely"])}
            for found in sorted(self.unknown, key=lambda found: not found["likely"])[:_MOST_UNKNOWN]
        ]
        return [self.main_table(), *(pd.DataFrame(rows) for rows in (findings, unknown) if rows)]

    def write_project(self, path: str | Path) -> None:
        """Write `project_text` to a new file, or raise an `InputError` if the `path` is taken."""
        if Path(path).exists():
            raise InputError(f"{path} exists already. Choose another name for the project file.")
        write_files({Path(path): self.project_text().encode()})

    def project_text(self) -> str:
        """A project file with the columns as they were read, and the unknown ones as commented lines to confirm."""
        return project_text(self.log, self.unknown)


def _time_gaps(log: Log) -> dict[str, float]:
    steps = np.diff(log.data["time"].dropna()) if "time" in log.data else np.zeros(0)
    usual = np.median(steps[steps > 0]) if np.any(steps > 0) else np.nan
    gaps = steps[steps > _GAP_STEPS * usual]
    return {"usual_step_s": usual, "count": len(gaps), "longest_h": gaps.max(initial=0) / 3600}


def _jobs(log: Log) -> dict[str, dict[str, Any]]:
    """As in `Inspection.jobs`."""
    gaps = log.family("gap")
    pressures = log.family("jack_pressure")
    needs = {
        "posture": [*DEVIATIONS, *(pressures or ["jack_pressure_A"])],
        "clearance": gaps if len(gaps) >= 3 else ["gap_0", "gap_90", "gap_180", "gap_270"],
        "jacking": ["distance", "jacking_force"],
        "anomaly": ["power", "speed"] if log.offers("power") else ["torque", "rpm", "speed"],
    }
    jobs = {}
    for job, quantities in needs.items():
        lacking = [name for name in quantities if name not in log]
        if NO_ORDER in log.faulty:
            lacking.append(NO_ORDER)
        jobs[job] = {"ready": not lacking, "needs": lacking}
    return jobs


def _described(log: Log, quantity: str) -> dict[str, Any]:
    column = log.columns[quantity]
    median = log.raw[quantity].median()
    verdicts = log.verdicts[quantity].to_numpy()
    return {
        "column": column.header,
        "unit": column.unit,
        "assumed": column.assumed and quantity != "time",
        "median": float(median if quantity == "time" else log.as_logged(quantity, median)),
        "missing": int(np.sum(verdicts == Verdict.MISSING)),
        "spikes": int(np.isin(verdicts, [Verdict.IMPOSSIBLE, Verdict.CONTRADICTED]).sum()),
        "doubted": int(np.sum(verdicts > Verdict.MISSING)),
    }


def _findings(log: Log) -> list[dict[str, Any]]:
    return [
        {"quantity": quantity, "column": log.columns[quantity].header, "file": file}
        | {"verdict": verdict.label, "cause": verdict.cause, "rows": np.sort(rows).tolist()}
        for quantity, verdict, file, rows in log.findings()
    ]


def inspect(source: Source | Sequence[Source], project: Any = None) -> Inspection:
    """Read every column of a log and describe it. Faults of a table that can be read are reported, not raised.

    Args:
        source: What `read_log` takes.
        project: A project file, a `Project` or the same as a dictionary.

    Returns:
        What the log holds, in its own units.

    Raises:
        InputError: If a file holds no table, mixes several bores, or cannot be joined to the others.
    """
    log = read_log(source, project, others=True, strict=False)
    channels = pd.concat([log.raw.rename(columns=lambda name: log.columns[name].header), log.others], axis=1)
    warnings = [*log.faulty.values(), *log.doubts()]
    unknown = unknown_columns(log)
    notes = []
    if len(unknown) > _MOST_UNKNOWN:
        notes.append(
            say("Unknown columns: {count}. The project file that is written lists them all.", count=len(unknown))
        )
    rings = None
    try:
        rings = resample.ring_numbers(log)
        if axis := axis_of(log.project):
            warnings += axis.warnings
        geology_of(log.project)
    except InputError as error:
        warnings.append(str(error))
    ring_count = None if rings is None else len(np.unique(rings))
    sizes = {"file": log.name, "rows": log.rows, "columns": len(log.headers)}
    if ring_count:
        answer = say("{file}: {rows:,} rows, {columns} columns, {rings:,} rings.", rings=ring_count, **sizes)
    else:
        answer = say("{file}: {rows:,} rows, {columns} columns.", **sizes)
    return Inspection(
        answer=answer,
        log=log,
        file=log.name,
        rows=log.rows,
        columns=len(log.headers),
        rings=ring_count,
        readings={quantity: _described(log, quantity) for quantity in log.columns},
        findings=_findings(log),
        unknown=unknown,
        standstill_rows=int(np.sum(~log.advancing)),
        dead_sensors=list(channels.columns[~(channels.max() > channels.min()).to_numpy()]),
        time_gaps=_time_gaps(log),
        faults=log.faulty,
        absent=log.absent,
        jobs=_jobs(log),
        **about(log, warnings=warnings, notes=notes),
    )
