"""Each paper's method beside the default. `python -m benchmarks.papers_quality JOB...` runs only some of them."""

import sys

import numpy as np
import pandas as pd

from benchmarks.anomaly_quality import SEEDS, pooled
from benchmarks.drives import have_data, real
from benchmarks.timing import header, row
from tbmjax import simulate
from tbmjax.studies import beside_default


def anomalies(seeds=SEEDS):
    """On the drives on which `anomaly_quality` scores the default."""
    found = beside_default.anomalies((seed, simulate.shield(seed, ("epb", "slurry")[seed % 2])) for seed in seeds)
    header(f"{len(seeds)} simulated drives", "F1 in windows", "F1 by ring", "named", "delay", "false in 100 rings")
    for model, part in found.groupby("model", sort=False):
        row(model, float(np.mean(part.f1_in_windows.sum())), *pooled(part))


def forecasts():
    if not have_data():
        return
    header("Zhanjiang, last 20%", "MAE at 1, mm", "MAE at 5, mm", "R² running free")
    for model, *scores in beside_default.forecasts(real("posture/zhanjiang")).itertuples():
        row(model, *("" if np.isnan(score) else score for score in scores))


def steering(seeds=range(4000, 4002)):
    header("simulated drive", "controller", "RMS of head and tail, mm", "rings driven")
    for seed in seeds:
        for scores in beside_default.steering(seed).itertuples():
            row(seed, *scores)


def gaps(seeds=range(1000, 1002)):
    errors = pd.concat(map(beside_default.gaps, seeds), axis=1)
    header(f"{len(seeds)} simulated drives, last 51 rings", "MAE as a nowcast, mm")
    for model, error in errors.mean(axis=1).items():
        row(model, error)


def forces(seeds=range(1000, 1005)):
    header(f"{len(seeds)} simulated sites, from row {beside_default.FIRST_FORCE}", "method", "MAE, kN", "median R²")
    for case, hidden in {"equal lubrication": False, "hidden lubrication": True}.items():
        found = pd.concat([beside_default.forces(seed, hidden) for seed in seeds])
        for model, part in found.groupby("model", sort=False):
            row(case, model, float(part.mae.mean()), float(part.r2.median()))


JOBS = {"anomaly": anomalies, "posture": forecasts, "steering": steering, "clearance": gaps, "jacking": forces}


def main(jobs=JOBS):
    for job in jobs:
        JOBS[job]()


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
