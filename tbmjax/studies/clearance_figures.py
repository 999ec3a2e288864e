"""The tail-clearance study's figures that describe: its inputs, its online training, and its explanations."""

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import explain, learn
from tbmjax.clearance import paper
from tbmjax.studies.results import Exhibit, Plot, figure, table
from tbmjax.studies.scoring import scores_of
from tbmjax.text import say

SCORES = ["rmse", "mae", "vaf", "a20", "r2"]  # the paper's five
SHOWN_UPDATES = (1, 6, 12, 18)
_MANTEL_ROWS = 200  # drawn at random, since the test's time grows with their square


def of_inputs(rings: paper.Table, seed: int) -> tuple[list[Exhibit], pd.DataFrame]:
    """Table 1 and Figures 9 to 11; and each input's association with each gap."""
    gaps = pd.DataFrame(rings.y, rings.x.index, rings.names).ffill().bfill()
    x = rings.x[rings.current]
    x = x.loc[:, learn.varies(x.to_numpy())]
    both = x.join(gaps)
    scaled = ((both - both.min()) / (both.max() - both.min())).quantile([0, 0.25, 0.5, 0.75, 1]).rename_axis("quantile")
    sample = np.random.default_rng(seed).permutation(len(x))[:_MANTEL_ROWS]
    key = jax.random.key(seed)
    rows = []
    for gap, measured in gaps.items():
        for name, grade in zip(x, explain.grey_relational_grade(x, measured), strict=True):
            test = explain.mantel_test(x[name].iloc[sample], measured.iloc[sample], key=key, permutations=199)
            rows.append((gap, name, x[name].corr(measured), test.r, test.p, grade))
    found = pd.DataFrame(rows, columns=["gap", "input", "pearson_r", "mantel_r", "mantel_p", "grey_grade"])
    ranges = both.describe().T[["min", "mean", "max"]].rename_axis("input").reset_index()
    quartiles = scaled.reset_index().melt("quantile", var_name="input", value_name="share_of_range")
    pairs = x.corr().rename_axis("input").reset_index().melt("input", var_name="other input", value_name="pearson_r")
    return [
        table(1, say("The inputs in m, s, rad, kN and kPa (rpm in rad/s), and the gaps in mm"), ranges),
        figure(9, say("Their quartiles"), quartiles, Plot("heatmap", "quantile", "input", "share_of_range")),
        figure(
            "10a", say("Correlations among the inputs"), pairs, Plot("heatmap", "other input", "input", "pearson_r")
        ),
        figure(
            "10b", say("Mantel's test of each input against each gap"), found, Plot("bars", "input", "mantel_r", "gap")
        ),
        figure(11, say("Grey relational grades"), found, Plot("heatmap", "gap", "input", "grey_grade")),
    ], found


def of_training(online: paper.Online, predicted: Float[np.ndarray, "rings gauges"]) -> tuple[Exhibit, Exhibit, Exhibit]:
    """Figures 12, 14 and 16."""
    updates = dict(enumerate(online.updates, 1))
    tunings = pd.DataFrame(
        [{"update": number, "rings": one.known, **one.tuning._asdict()} for number, one in updates.items()]
    )
    losses = [
        pd.DataFrame({"update": number, "step": np.arange(one.losses.shape[1]) + 1, "loss": one.losses.mean(0)})
        for number, one in updates.items()
        if number in SHOWN_UPDATES
    ]
    first = online.updates[0].known
    errors = pd.DataFrame({"update": list(updates)[1:][: len(online.errors)], "rmse": online.errors})
    so_far = [
        scores_of(online.table.y[first : one.known].ravel(), predicted[: one.known - first].ravel())
        for one in online.updates[1:]
    ]
    errors = errors.join(pd.DataFrame(so_far)[SCORES].add_suffix(" so far"))
    curves = Plot("lines", "step", "loss", "update", logarithmic=True)
    return (
        figure(12, say("Units and steps after each update"), tunings),
        figure(14, say("Training loss, as a mean over the gaps"), pd.concat(losses, ignore_index=True), curves),
        figure(16, say("Scores on new rings at each update, in mm"), errors),
    )


def of_explanations(summary: explain.Summary) -> list[Exhibit]:
    """Figures 17 and 18."""
    ranking = summary.ranking.importance[:15].rename_axis("input").reset_index()
    shown = "pitch" if "pitch" in summary.inputs else summary.ranking.index[0]
    effect = pd.DataFrame({shown: summary.inputs[shown], "effect_mm": summary.shapley[shown]}).reset_index(drop=True)
    across, up = summary.ranking.index[:2]
    surface = pd.Series(
        summary.surface.values.ravel(), pd.MultiIndex.from_product(summary.surface.grids, names=[across, up])
    )
    return [
        figure(
            "17a",
            say("Mean absolute Shapley values of the first gap, in mm"),
            ranking,
            Plot("bars", "input", "importance"),
        ),
        figure("17b", say("Shapley values of {input}", input=shown), effect, Plot("markers", shown, "effect_mm")),
        figure(
            18,
            say("Partial dependence on the two leading inputs"),
            surface.reset_index(name="gap_mm"),
            Plot("heatmap", across, up, "gap_mm"),
        ),
    ]
