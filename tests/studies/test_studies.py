import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError, simulate, studies
from tbmjax.studies import anomaly, beside_default, printed, results, running, scoring


def test_a_window_forgives_far_alarms_and_gives_no_credit_for_one_hit():
    rings = pd.DataFrame({"ring": np.arange(1, 101)})
    rings["alarm"] = rings.ring.isin([5, 6, 40, 41, 52, 56, 57])
    events = pd.DataFrame({"start_ring": [40, 55], "end_ring": [49, 58], "scenario": ["mud_cake", "ground_change"]})
    scores = anomaly.window_scores(rings, events)
    np.testing.assert_allclose(scores, [[2 / 3, 2 / 10, 4 / 13], [2 / 3, 2 / 4, 4 / 7]])
    assert anomaly.drive_scores(rings, events) == pytest.approx({"precision": 4 / 7, "recall": 4 / 14, "f1": 8 / 21})


def test_the_printed_values_agree_with_each_other():
    jacking = printed.JACKING_SCORES
    np.testing.assert_allclose(jacking.rmse**2, jacking.mse, rtol=3e-4)
    gaps = printed.CLEARANCE_SCORES.dropna(subset=["rmse", "vaf"])
    assert (gaps.rmse > gaps.mae).all()
    events = printed.ANOMALY_SCORES
    np.testing.assert_allclose(2 / (1 / events.precision + 1 / events.recall), events.f1, atol=0.011)


@pytest.mark.parametrize(
    ("score", "others", "outcome"),
    [
        (1.03, [1.0, 0.5], "HOLDS"),
        (1.01, [1.0, 0.5], "TIE"),
        (0.99, [1.0, 0.5], "TIE"),
        (0.97, [1.0, 0.5], "FAILS"),
        (-0.97, [-1.0], "HOLDS"),
        (0.0, [0.0], "TIE"),
        (1.0, [-np.inf], "HOLDS"),
        (np.nan, [1.0], "FAILS"),
    ],
)
def test_a_margin_under_two_percent_either_way_is_a_tie(score, others, outcome):
    assert scoring.higher(score, others) is results.Outcome[outcome]
    assert scoring.lower(-score, -np.array(others)) is results.Outcome[outcome]


def test_seeds_are_pooled_by_the_median_and_a_claim_needs_them_all(monkeypatch):
    def trial(setting):
        rows = scoring.indexed({"a": {"mae": float(setting.seed**2)}, "b": {"mae": 1.0}}, "model")
        exhibit = results.table(1, "Scores", rows, scoring.indexed({"b": {"mae": 7.0}}, "model"))
        claims = {
            "always": scoring.stated(True),
            "once": scoring.stated(setting.seed == 2),
            "a tie": scoring.lower(0.99, 1.0),
            "never": scoring.lower(1.1, 1.0),
            "at best a tie": scoring.lower(setting.seed, 1.0),
        }
        return results.Trial([exhibit], claims, "site", True)

    monkeypatch.setattr(anomaly, "trial", trial)
    found = tbmjax.reproduce("anomaly", seed=1, seeds=3)
    assert found.claims.verdict.tolist() == ["holds", "mixed", "tie", "fails", "ties or fails"]
    assert found.claims.holds_in.tolist() == [3, 1, 0, 0, 0]
    assert found.claims.ties_in.tolist() == [0, 0, 3, 0, 1]
    assert "1 tied in every seed and 1 failed" in found.answer
    table = found["table-1"].set_index("model")
    np.testing.assert_array_equal(table[["mae", "mae (paper, different data)"]], [[4, np.nan], [1, 7]])


@pytest.mark.parametrize(
    ("paper", "name", "row", "value"),
    [
        ("clearance", "table-3", "gap == 'gap_0' and model == 'online PDNN'", ("rmse", 2.97)),
        ("posture", "figure-10-scores", "model == 'mlp'", ("r2", 0.942)),
        ("jacking", "table-5", "model == 'pidann2'", ("r2", 0.92)),
    ],
)
def test_a_study_writes_its_page_and_each_table_beside_the_printed_values(run, tmp_path, paper, name, row, value):
    run("reproduce", paper, "--budget", "tiny", "--out", tmp_path, "--language", "zh")
    measure, expected = value
    (found,) = pd.read_csv(tmp_path / f"{name}.csv").query(row).to_dict("records")
    assert found[f"{measure} (paper, different data)"] == expected and np.isfinite(found[measure])
    metrics = json.loads((tmp_path / "metrics.json").read_text("utf-8"))
    assert metrics["simulated"] and metrics["claims"] and "tiny" in metrics["warnings"][0]
    assert "论文，数据不同" in (tmp_path / "report.html").read_text("utf-8")
    if paper == "clearance":
        operators = pd.read_csv(tmp_path / "table-2.csv")
        assert operators.crossover_rate.nunique() == operators.mutation_rate.nunique() == 3
        assert operators.narrowing_percent.nunique() > 1
        assert operators["narrowing_percent (paper, different data)"].dropna().tolist() == [30.87]
        assert pd.read_csv(tmp_path / "table-3.csv")["rmse (paper, different data)"].max() == 6.3
        gaps = pd.read_csv(tmp_path / "figure-19.csv").groupby("span").mm.sum()
        narrowing = pd.read_csv(tmp_path / "table-4.csv").narrowing_percent
        np.testing.assert_allclose(100 * (1 - gaps.iloc[1:] / gaps[0.0]), narrowing, atol=0.01)
    if paper == "jacking":
        friction = pd.read_csv(tmp_path / "table-1.csv").set_index("method").tbmjax_kpa
        np.testing.assert_allclose(friction[["paper", "corrected"]], [2.23, 3.54], atol=0.01)
        assert pd.read_csv(tmp_path / "figure-7.csv").filter(like="named").sum(axis=1).tolist() == [136, 84] * 2


def test_the_anomaly_study_scores_a_users_log_against_its_events(drive):
    log = drive.log("stream.csv")
    log = log.select(log["ring"] <= 14)
    events = pd.DataFrame({"start_ring": [12], "end_ring": [13], "scenario": ["mud_cake"]})
    found = tbmjax.reproduce("anomaly", log, seeds=1, events=events)
    ratios = found["figure-7"].query("model == 'VAE'").set_index("ring").ratio
    scores = found["table-3"].query("model == 'VAE'").set_index("scenario")
    assert scores.recall["mud_cake"] == (ratios.loc[12:13] > 1).mean()
    assert scores["recall (paper, different data)"]["mud_cake"] == 0.47  # the paper's third event, and our first
    assert scores.recall["ground_change"].isna().all()
    fused = found["figure-9-11"].query("model == 'AD_SI' and scenario == 'mud_cake'")
    assert fused[["recall (paper, different data)", "f1 (paper, different data)"]].values.tolist() == [["> 0.9", 0.81]]
    assert "Figure 7" in tbmjax.report.html(found)
    assert "Figure 9-11." in tbmjax.report.html(found)
    with pytest.raises(InputError, match="has no ring of"):
        tbmjax.reproduce("anomaly", log, events=events.assign(start_ring=90, end_ring=95))


def test_beside_the_default_an_anomaly_has_both_scores_of_the_public_method(drive):
    stream = drive.logs["stream.csv"].query("ring <= 14")
    events = pd.DataFrame({"start_ring": [12], "end_ring": [13], "scenario": ["mud_cake"]})
    short = replace(drive, logs={"stream.csv": stream, "events.csv": events})
    found = beside_default.anomalies([(0, short)]).set_index("model")
    public = tbmjax.anomaly.detect(short.log("stream.csv"), method="paper")
    assert found.index.tolist() == ["DT_VAE-LSTM", "AD_SI", "tbmjax"]
    assert found.loc["AD_SI", ["rings", "alarms"]].tolist() == [len(public.rings), public.rings.alarm.sum()]
    assert found.f1_in_windows["AD_SI"] == anomaly.window_scores(public.rings, events).f1.tolist()


def test_what_a_study_cannot_use_is_refused(rings):
    for arguments, options, message in [
        (("postur",), {}, "Choose from: clearance"),
        (("posture",), {"budget": "huge"}, "Choose from: tiny"),
        (("posture", [rings, rings]), {}, "one drive"),
        (("posture", rings.select(slice(30))), {}, "needs 50"),
        (("clearance", rings), {"events": "events.csv"}, "Only the anomaly paper"),
        (("jacking", simulate.jacking_sections()[:2]), {}, "three drives"),
    ]:
        with pytest.raises(InputError, match=message):
            studies.reproduce(*arguments, **options)
    assert all("one core" in running.cost_of(paper) for paper in studies.PAPERS)
