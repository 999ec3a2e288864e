"""The design on measured drives, and the live forecast on real and simulated drives."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.drives import have_data, real
from benchmarks.targets import above, at_most, below, between
from benchmarks.timing import header, row
from tbmjax import jacking, simulate
from tbmjax.jacking.baselines import theil_sen
from tbmjax.jacking.designing import cases
from tbmjax.jacking.prior import Prior
from tbmjax.jacking.tracking import Track
from tbmjax.twin.bank import BankConfig

SEEDS = range(1000, 1010)
THEIL_SEN_KN = {10: 474, 30: 573}  # as reported for the same rows of AVN1200


def factor(ratios):
    """The root mean square of the ratios' logarithms, as a factor."""
    return float(np.exp(np.sqrt(np.mean(np.log(ratios) ** 2))))


def measured_drives():
    table = jacking.left_out()
    logs = np.log(table.measured_kpa)
    others_mean = np.exp((logs.sum() - logs) / (len(logs) - 1))
    header("13 measured drives, each left out", "within P10-P90", "median ratio", "scatter, as a factor")
    constant = factor(2.0 / table.measured_kpa)
    row(
        "tbmjax",
        above(table.within.sum(), 9.5),
        between(table.ratio.median(), 0.8, 1.25),
        at_most(factor(table.ratio), constant),
    )
    row("2 kPa, chosen with all 13 known", "", float(np.median(2.0 / table.measured_kpa)), constant)
    row(
        "the others' mean",
        "",
        float(np.median(others_mean / table.measured_kpa)),
        factor(others_mean / table.measured_kpa),
    )
    # Two sites have two drives each, which foretell each other.
    parts = []
    for case in cases.published():
        others = [other for other in cases.published() if other.name.split(" ")[0] != case.name.split(" ")[0]]
        parts.append(jacking.left_out([case, *others])[:1])
    sites = pd.concat(parts)
    row(
        "tbmjax, with the whole site left out",
        int(sites.within.sum()),
        float(sites.ratio.median()),
        factor(sites.ratio),
    )


def microtunnel():
    log = real("jacking/avn1200")
    with_stations = np.arange(len(log)) >= np.argmax(log["active_station"] > 0)
    loaded = (log["distance"] >= 60) & (log["jacking_force"] > 300)
    start = int(np.argmax(loaded))
    found = jacking.evaluate(log, horizons=[10, 30], start=start, methods=["tbmjax", "theil_sen"]).predictions
    for title, scored in (("before stations", loaded & ~with_stations), ("with stations", loaded & with_stations)):
        header(f"AVN1200 {title}, {scored.sum()} rows", "metres ahead", "MAE, kN", "coverage", "mean width, kN")
        for (model, horizon), part in found[scored[found.row]].groupby(["model", "horizon"], sort=False):
            error = float((part.measured - part.predicted).abs().mean())
            coverage = float(part.measured.between(part.lower, part.upper).mean())
            width = float((part.upper - part.lower).mean())
            if model == "tbmjax" and title == "before stations":
                row(model, horizon, at_most(error, THEIL_SEN_KN[horizon]), between(coverage, 0.82, 0.97), width)
            else:
                row(model, horizon, error, coverage, width)


def first_metres(title, logs):
    """Forecasts 30 m ahead from the loaded readings of the first 60 m, with the design as the prior and without."""
    errors = {"the design as the prior": [], "a prior that knows nothing": [], "theil_sen": []}
    for log in logs:
        informed = Track.of(log, BankConfig().twins())
        vague = replace(Prior.of(log.project, 200.0), spread=2.5)
        readings = informed.readings
        origins = readings.origins(30)
        third = np.flatnonzero(readings.used)[2]
        rows = np.flatnonzero(readings.loaded & (origins > third) & (readings.face[origins] <= 60))
        for name, track in zip(errors, (informed, Track.of(log, informed.twins, prior=vague)), strict=False):
            errors[name] += list(
                track.forecast(origins[rows], readings.distance[rows]).predicted - readings.force[rows]
            )
        line_fn = theil_sen(log, readings).fit_fn(0)
        errors["theil_sen"] += list(line_fn(rows, origins[rows], 30) - readings.force[rows])
    header(f"{title}, from the first 60 m", "MAE 30 m ahead, kN")
    for name, values in errors.items():
        row(name, float(np.mean(np.abs(values))))


def walking():
    parts = []
    for seed in SEEDS[:5]:
        log = simulate.jacking(seed).log("drive-2.csv")
        found = jacking.evaluate(log, horizons=[0, 30, 100], start=80, methods=["tbmjax", "theil_sen"])
        parts.append(found.main_table() if found.loaded_scores is None else found.loaded_scores)
    header("simulated, 5 seeds, loaded readings", "metres ahead", "MAE, kN", "coverage")
    for (horizon, model), part in pd.concat(parts).groupby(["horizon", "model"], sort=False):
        row(model, horizon, float(part.mae.mean()), float(part.coverage.mean()))


def nowcast():
    parts = []
    for seed in SEEDS[:5]:
        drives = simulate.jacking(seed)
        logs = [drives.log(name) for name in drives.tables]
        found = jacking.evaluate(logs, horizons=[0], start=25, methods=["tbmjax", "dann", "paper"])
        parts.append(found.main_table() if found.loaded_scores is None else found.loaded_scores)
    scores = pd.concat(parts).eval("mse = rmse ** 2").groupby("model", sort=False)[["mae", "mse"]].mean()
    header("simulated nowcast, 5 seeds", "MAE, kN", "MSE over that of the paper's better network")
    for model, score in scores.iterrows():
        share = float(score.mse / scores.mse[["dann", "paper"]].min())
        row(model, float(score.mae), below(share, 0.5) if model == "tbmjax" else share)


def main():
    measured_drives()
    if have_data():
        microtunnel()
        first_metres("AVN1200", [real("jacking/avn1200")])
    first_metres("simulated, 10 seeds", [simulate.jacking(seed).log("drive-3.csv") for seed in SEEDS])
    walking()
    nowcast()
