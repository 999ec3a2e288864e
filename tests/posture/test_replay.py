import json

import numpy as np
import pytest

from tbmjax import InputError, posture, read_log, simulate
from tbmjax.plan.plant import LAGS, Plant


def test_a_plant_with_its_own_disturbances_and_tilts_gives_the_log_back():
    rng = np.random.default_rng(0)
    posture_, tilt = rng.normal(size=(200, 2, 2)).cumsum(0), rng.normal(size=(200, 2))
    plant = Plant.fit(posture_, tilt)
    disturbances = plant.disturbances(posture_, tilt)
    path = posture_.copy()
    for ring in range(LAGS, 200):
        path[ring] = plant.next(path[ring - LAGS : ring][::-1], tilt[ring - LAGS : ring + 1][::-1]) + disturbances[ring]
    np.testing.assert_allclose(path, posture_, atol=1e-8)
    np.testing.assert_allclose(disturbances.mean(0), 0, atol=1e-9)


def test_a_drifting_plant_moves_alike_wherever_the_line_lies():
    rng = np.random.default_rng(0)
    posture_, tilt = rng.normal(size=(200, 2, 2)), rng.normal(size=(200, 2))
    plant = Plant.fit(posture_, tilt, drifting=True)
    shifted = plant.next(posture_[:LAGS] + 7, tilt[: LAGS + 1]) - plant.next(posture_[:LAGS], tilt[: LAGS + 1])
    np.testing.assert_allclose(shifted, 7)
    np.testing.assert_allclose(plant.disturbances(posture_, tilt).mean(0), 0, atol=1e-9)


def test_a_replay_says_that_it_is_an_estimate_and_its_figures_are_its_paths(drive, run, tmp_path):
    drive.write(tmp_path)
    run("posture", "replay", tmp_path / "rings.csv", "--project", tmp_path / "project.toml", "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out" / "metrics.json").read_text())
    paths = np.loadtxt(tmp_path / "out" / "paths.csv", delimiter=",", skiprows=1, encoding="utf-8-sig")
    crew, advised = found["summary"]
    assert "estimate" in found["warnings"][0] and advised["rms_mm"] < crew["rms_mm"]
    assert advised["rms_mm"] == pytest.approx(np.sqrt(np.mean(paths[:, 5:] ** 2)), rel=1e-3)


def test_a_log_that_shows_no_effect_of_the_jacks_gets_no_verdict(drive):
    table = drive.tables["rings.csv"]
    pressures = table.filter(like="jack_pressure")
    shuffled = table.assign(**pressures.sample(frac=1, random_state=0).reset_index(drop=True))
    found = posture.replay(read_log(shuffled, drive.project))
    assert "cannot tell" in found.answer and "mm" not in found.answer


def test_a_short_log_is_refused(rings):
    with pytest.raises(InputError, match="at least 150"):
        posture.replay(rings.select(slice(100)))


def test_the_compiled_loop_is_the_crews_drive_until_advice_takes_over_and_then_follows_the_public_advice():
    drives = [simulate.ShieldDrive(seed, rings=70).run(60) for seed in (1, 2)]
    looped = simulate.closed_loop([drive.world for drive in drives], history=60)
    for index, drive in enumerate(drives):
        np.testing.assert_allclose(looped.head_vertical[index, :60], drive.truth.head_vertical, atol=1e-4)
        drive.advance(posture.advise(drive.log()).settings)
        np.testing.assert_allclose(looped.jack_pressure[index, 60], drive.truth.jack_pressure[60], atol=150.0)
