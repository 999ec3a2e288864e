"""Each paper's method beside the default: both on the same drives, under the same score.

Anomalies, gaps and forces use their study's own site, run and score. The posture study has neither a horizon nor a
machine, so there the paper's model is put to the default's tests. `benchmarks/papers_quality.py` prints the tables.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tbmjax import clearance, jacking, posture, simulate, site
from tbmjax.clearance import paper as clearance_paper
from tbmjax.site import DEVIATIONS
from tbmjax.studies import anomaly as anomaly_study
from tbmjax.studies import clearance as clearance_study
from tbmjax.studies import jacking as jacking_study
from tbmjax.studies.scoring import scores_of

CREW_RINGS = 100  # that the crew drives before a controller takes over
SETTLING_RINGS = 15  # after that, which are not scored
STEERED_RINGS = 250  # in all
GIVEN_UP_MM = 300  # off line: six times what the Chinese code allows
FIRST_FORCE = 25  # the row from which a section is scored, since the default needs some forces to follow


def anomalies(drives: Iterable[tuple[int, simulate.Simulation]]) -> pd.DataFrame:
    """The paper's detector, both its stages together, and the default.

    Args:
        drives: Each with the seed for its networks, as `(seed, simulate.shield(...))`.

    Returns:
        A row for each `seed` and `model`: the counts of `Detection.against`, and `f1_in_windows`, a list of the F1
        in each event's own window.
    """
    detector = {anomaly_study.DETECTOR: anomaly_study.ALGORITHMS[anomaly_study.DETECTOR]}
    rows = []
    for seed, drive in drives:
        truth = drive.logs["events.csv"]
        for model, found in anomaly_study.detections(drive.log("stream.csv"), detector, seed).items():
            in_windows = anomaly_study.window_scores(found.rings, truth).f1.tolist()
            rows.append({"seed": seed, "model": model, "f1_in_windows": in_windows} | found.against(truth))
    return pd.DataFrame(rows)


def gaps(seed: int) -> pd.Series:
    """Each model's MAE [mm] as a nowcast of the last 51 rings, on the clearance study's site of that `seed`."""
    log = clearance_study.simulated(seed, clearance_study.BUDGETS["quick"].rings)
    first = round(clearance_study.FIRST_SHARE * len(log))
    rings = clearance_paper.Table.of(log, 0)
    predicted = clearance_study.nowcasts(clearance_paper.Online(rings, seed=seed), first)
    errors = clearance.evaluate(log, horizons=[0], start=first).scores.mae.groupby("model", sort=False).mean()
    errors["paper"] = scores_of(rings.y[first:].ravel(), predicted.ravel())["mae"]
    return errors


def forces(seed: int, hidden_lubrication: bool = False) -> pd.DataFrame:
    """Nowcasts of the jacking study's third section. The paper holds it out, while the default has its earlier forces.

    Args:
        seed, hidden_lubrication: Of `simulate.jacking_sections`.

    Returns:
        Each model's `mae` [kN] and `r2`, from the row `FIRST_FORCE` on.
    """
    logs = simulate.jacking_sections(seed, hidden_lubrication=hidden_lubrication)
    models = ["pidann2", "dann", *jacking_study.LINES]
    found = jacking_study.compare(logs, models, jacking_study.BUDGETS["quick"].steps, seed)
    rows = found.predictions
    scored = rows[(rows["set"] == jacking_study.HELD_OUT) & (rows.distance >= logs[-1]["distance"][FIRST_FORCE])]
    held_out = jacking_study.Comparison(scored, found.domains).scores().droplevel("set")
    followed = jacking.evaluate(logs, horizons=[0], start=FIRST_FORCE).scores.reset_index().set_index("model")
    return pd.concat([held_out, followed])[["mae", "r2"]]


def forecasts(log: site.Log) -> pd.DataFrame:
    """Each model's MAE [mm] one and five rings ahead in a log's last 20%, and the paper's R² running free there."""
    found = posture.evaluate(log, horizons=[1, 5], methods=["tbmjax", "paper"])
    errors = found.scores.mae.unstack("horizon", sort=False)
    return errors.assign(free_running_r2=pd.Series(found.free_running_r2))


def steering(seed: int) -> pd.DataFrame:
    """Let each controller take over from the crew on the engine. The paper's is fitted once, on the crew's rings.

    Args:
        seed: Of the simulated EPB drive and the paper's search.

    Returns:
        For "paper", "tbmjax" and "crew": the `rms_mm` of the true head and tail, and the `rings` that it drove before
        the end or before it was `GIVEN_UP_MM` off line.
    """
    drive = simulate.ShieldDrive(seed, "epb", STEERED_RINGS).run(CREW_RINGS)
    controller = posture.paper.fit(drive.log(), seed=seed).with_all_inputs()
    while len(drive) < STEERED_RINGS and 1e3 * drive.data[list(DEVIATIONS)].iloc[-1].abs().max() < GIVEN_UP_MM:
        drive.advance(controller.advise(drive.log()))
    paths = {"paper": np.stack([getattr(drive.truth, deviation) for deviation in DEVIATIONS], 1)}
    for name, goal in {"tbmjax": "closest", "crew": "crew"}.items():
        driven = simulate.closed_loop([drive.world], goal, CREW_RINGS)
        paths[name] = np.stack([getattr(driven, deviation)[0] for deviation in DEVIATIONS], 1)
    rows = {}
    for name, path in paths.items():
        settled = path[min(CREW_RINGS + SETTLING_RINGS, len(path) - 1) :]
        rows[name] = {"rms_mm": float(1e3 * np.sqrt(np.mean(settled**2))), "rings": len(path) - CREW_RINGS}
    return pd.DataFrame.from_dict(rows, orient="index")
