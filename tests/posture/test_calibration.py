import json

import numpy as np
import pytest

import tbmjax
from tbmjax import InputError, engine, posture, simulate, site


@pytest.fixture(scope="module")
def short():
    return simulate.shield(4, rings=300, stream=False, faults=False)


def response_mm(scene):
    return 1e3 * float(engine.step_response(scene).to_tilt[4, 0])


def test_a_wrong_modulus_is_mended_and_the_scene_rolls_out(short):
    soils = short.project["ground"]["soils"]
    wrong = {
        name: soil | {"subgrade_modulus_kn_m3": soil["subgrade_modulus_kn_m3"] / 3} for name, soil in soils.items()
    }
    project = short.project | {"ground": short.project["ground"] | {"soils": wrong}}
    found = posture.calibrate(tbmjax.read_log(short.tables["rings.csv"], project))
    true = response_mm(simulate.ShieldDrive(4, rings=300, faults=False).world.scene)
    assert found.fits and found.mae_mm < found.last_value_mae_mm
    assert found.head_response_mm["median"] == pytest.approx(true, rel=0.4)
    assert "cohesion" in found.notes[0]
    sources = found.parameters.set_index("parameter").source
    assert (sources.modulus, sources.side_cutting) == ("project file", "default")
    drive = engine.rollout(found.scene, found.scene.neutral_controls(12))
    assert drive.thrust[0] == pytest.approx(short.tables["rings.csv"].thrust[:20].median(), rel=0.1)


def test_dimensions_that_the_project_lacks_are_fitted(short, run, tmp_path):
    short.tables["rings.csv"].to_csv(tmp_path / "rings.csv", index=False)
    (tmp_path / "project.toml").write_text("[machine]\njack_groups = { A = 0, B = 90, C = 180, D = 270 }")
    run("calibrate", tmp_path / "rings.csv", "--project", tmp_path / "project.toml", "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out" / "metrics.json").read_text())
    area = next(row for row in found["parameters"] if row["parameter"] == "jack_area")
    assert area["identified"] and area["median"] == pytest.approx(short.project["machine"]["jack_area_m2"], rel=0.02)
    assert found["mae_mm"] < found["last_value_mae_mm"] and found["next_ring"] == 301
    assert {row["source"] for row in found["parameters"]} == {"default"}
    identified = {row["parameter"] for row in found["parameters"] if row["identified"]}
    assert not identified & {"length", "width", "axis_depth", "weight"}


@pytest.mark.parametrize("sums", [1, 2], ids=["a random walk", "a smooth one, which is easy to forecast"])
def test_deviations_unrelated_to_the_jacks_calibrate_nothing(short, sums):
    walk = np.random.default_rng(0).normal(0, 0.05 if sums == 2 else 2.0, (300, 4))
    for _ in range(sums):
        walk = walk.cumsum(0)
    table = short.tables["rings.csv"].assign(**dict(zip(site.DEVIATIONS, walk.T, strict=True)))
    found = posture.calibrate(tbmjax.read_log(table, short.project))
    assert found.answer.startswith("The engine does not fit") and found.warnings and not found.fits
    assert not found.parameters.identified.any() and (found.parameters["median"] == found.parameters.prior).all()


def test_deviations_of_the_other_sign_are_refused(short):
    table = short.tables["rings.csv"]
    flipped = table.assign(head_vertical=-table.head_vertical, tail_vertical=-table.tail_vertical)
    with pytest.raises(InputError, match="vertical deviations move against the jack"):
        posture.calibrate(tbmjax.read_log(flipped, short.project))


def test_jack_groups_in_the_wrong_places_calibrate_nothing(short):
    turned = {group: degrees + 60 for group, degrees in short.project["machine"]["jack_groups"].items()}
    project = short.project | {"machine": short.project["machine"] | {"jack_groups": turned}}
    found = posture.calibrate(tbmjax.read_log(short.tables["rings.csv"], project))
    assert not found.fits and "Check the groups' places" in found.answer
