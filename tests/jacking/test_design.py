import re
import tomllib
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tbmjax import InputError, jacking, site
from tbmjax.jacking.designing import methods, shared_steps
from tbmjax.jacking.designing.calculator import Calculator
from tbmjax.report import pipes
from tbmjax.report.language import catalogue

EXAMPLE = tomllib.loads(files("tbmjax").joinpath("examples/jacking-paper.toml").read_text())
PIPE = {"outer_diameter_m": 2.0, "wall_m": 0.18, "strength_kpa": 23_100}
DRIVE = {"length_m": 500, "bore_diameter_m": 2.04, "jacks_kn": 12_000, "cover_m": 8}
SOFT_CLAY = {"friction_angle_deg": 0, "cohesion_kpa": 25, "kind": "clay"}


def example(**sections):
    return EXAMPLE | {name: EXAMPLE.get(name, {}) | keys for name, keys in sections.items()}


def project(soil=None, drive=None, **sections):
    return {"pipe": PIPE, "jacking": DRIVE | (drive or {}), "ground": {"soils": {"soil": soil or {}}}} | sections


def layered(start=0.0, **drive):
    holes = [
        {"chainage_m": start + along, "axis_depth_m": depth, "bottoms_m": {"clay": bottom, "sand": 20}}
        for along, depth, bottom in ((0, 12, 15), (100, 9, 4), (500, 5, 4))
    ]
    soils = {"clay": {"friction_angle_deg": 12, "kind": "clay"}, "sand": {"friction_angle_deg": 36}}
    return project(drive=drive, ground={"soils": soils, "boreholes": holes})


def peak(given_project, method="tbmjax"):
    read = site.read_project(given_project)
    calculator = Calculator.of(read, read.jacking.length_m)
    return calculator.push(calculator.steps(method)).jacking_force.max()


def shown(found, *parts):
    steps = found.steps[found.steps.method.isin(parts)]
    return dict(zip(steps.symbol, steps.value, strict=True))


def test_the_example_is_the_papers_case():
    steps = jacking.design(EXAMPLE).steps
    for column, method in (("as_printed", "paper_as_printed"), ("corrected", "paper")):
        expected = pd.read_csv(Path(__file__).parents[1] / "reference" / "jacking_case.csv")[column]
        np.testing.assert_allclose(steps[steps.method == method].value[1:13], expected, rtol=1e-5)


def test_gb_50268_by_hand_and_stations_within_their_capacity():
    drive = {"length_m": 300, "cover_m": 144 / 19, "jacks_kn": 4000, "coefficients": {"gb_friction_sand_kpa": 5}}
    found = jacking.design(project(drive=drive), method="gb50268")
    assert found.peak_kn == pytest.approx(9895, abs=1) and found.governing == "jacks"
    loads = found.stations.peak_kn
    assert len(loads) == 4 and loads.sum() >= 9894 and (loads <= [2400, 2800, 2800, 4000]).all()


def test_the_headline_and_the_stations_follow_from_the_shown_steps():
    soil = {"cohesion_kpa": 12, "kind": "silt"}
    found = jacking.design(project(soil, {"stoppage_h": 48, "length_m": 700, "station_kn": 7000}))
    v = shown(found, "input", "tbmjax", "limits", "stations")
    angle = np.radians(v["φ"])
    half = v["D"] / 2 + v["D"] * np.tan(np.pi / 4 - angle / 2)
    silo = v["γ"] * half / np.tan(angle) * (1 - np.exp(-v["H"] * np.tan(angle) / half))
    adhesion = 0.3 * v["c"] / (1 + 0.3 * v["c"] / 20)
    formula = 1 + v["μ₂"] * (0.65 * (silo + v["γ"] * v["D"] / 2) * np.tan(angle / 3) + adhesion)
    spread = np.sqrt(v["s_m"] ** 2 + (0.6 * v["d"]) ** 2 + v["s_g"] ** 2)
    stress = v["τ_m"] * (formula / v["τ_u"]) ** v["w"] * np.exp(1.28155 * spread)
    friction = np.pi * v["D"] * stress * (1 + v["g"] * np.log(1 + v["T"]))
    face = max(v["γ"] * v["H"], 10 * v["N"], v["p_min"]) * np.pi * v["D_g"] ** 2 / 4
    assert found.peak_kn == pytest.approx(face + friction * v["L"], rel=1e-4)
    assert found.peak_kn == pytest.approx(found.peak_percentiles_kn["p90"])
    assert found.limit_kn == pytest.approx(v["n_c"] * v["f_c"] * np.pi * (v["D"] - v["t"]) * v["t"])
    first = v["l"] * np.floor((v["n₁"] * v["R_s"] - face) / friction / v["l"])
    second = first + v["l"] * np.floor(v["n₂"] * v["R_s"] / friction / v["l"])
    assert found.stations.behind_face_m[:2].tolist() == [first, second] == [v["x_1"], v["x_2"]]
    assert v["F_1"] == pytest.approx(face + friction * first, rel=1e-4)


def test_a_curve_adds_the_closed_forms_force_and_lowers_the_pipes_limit():
    straight = jacking.design(project())
    curved = jacking.design(project(alignment={"elements": [{"length_m": 500, "radius_m": 800}]}))
    v = shown(curved, "tbmjax", "design")
    carried = v["f"] * 800 / v["μ"]
    assert curved.peak_kn == pytest.approx((v["F₀"] + carried) * np.exp(v["μ"] * 500 / 800) - carried, rel=1e-4)
    assert v["F_κ"] == pytest.approx(curved.peak_kn - straight.peak_kn, rel=1e-3)
    assert curved.limit_kn < 0.6 * straight.limit_kn


def test_each_symbol_has_one_meaning_and_the_page_is_translated():
    found = jacking.design(EXAMPLE)
    assert (found.steps.groupby("symbol").name.nunique() == 1).all()
    assert "rad" not in set(found.steps.unit)
    assert {*found.steps.name, *found.coefficients.meaning, *found.methods.made_for} <= set(catalogue("zh"))
    used = {symbol for formula in found.steps.formula for symbol in re.findall(r"(?<![a-z])\w_[a-z]+", formula)}
    assert used - {"K_p", "n_kn"} <= set(found.steps.symbol)
    chart = pipes.design(found).items[0]
    assert {"main jacks", "station 1", "design force"} <= {trace["name"] for trace in chart.traces}


SOILS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(site.SOIL_KINDS),
        "friction_angle_deg": st.floats(0, 50),
        "cohesion_kpa": st.floats(0, 100) | st.floats(100, 5000),
        "unit_weight_kn_m3": st.floats(14, 26),
    }
)


def sized(soil, diameter, cover, length, **drive):
    pipe = {"outer_diameter_m": diameter, "wall_m": diameter / 10}
    drive |= {"bore_diameter_m": diameter + 0.04, "cover_m": cover, "length_m": length}
    return project(soil, drive, pipe=pipe)


@given(SOILS, st.floats(0.6, 4), st.floats(1, 40), st.floats(10, 1500), st.booleans(), st.floats(0, 300))
def test_the_force_is_continuous_and_rises_with_length_and_adhesion(soil, diameter, cover, length, wet, more):
    sizes = {"diameter": diameter, "cover": cover, "length": length}
    force = peak(sized(soil, **sizes, lubricated=wet))
    assert 0 < force < np.inf
    assert peak(sized(soil, diameter, cover, length + more, lubricated=wet)) >= force * (1 - 1e-6)
    stickier = soil | {"cohesion_kpa": soil["cohesion_kpa"] + more}
    assert peak(sized(stickier, **sizes, lubricated=wet)) >= force * (1 - 1e-6)
    nudged = {name: value if name == "kind" else value + 1e-3 for name, value in soil.items()}
    near = peak(sized(nudged, **{name: 1.001 * value for name, value in sizes.items()}, lubricated=wet))
    assert near == pytest.approx(force, rel=0.01)


@settings(max_examples=25)
@given(st.floats(1, 600), st.floats(0, 3))
def test_in_layers_under_falling_cover_a_longer_drive_needs_no_less(length, more):
    shorter = peak(layered(length_m=length))
    assert shorter * (1 - 1e-6) <= peak(layered(length_m=length + more)) <= shorter + 40 * more + 0.1


@pytest.mark.parametrize("method", ["tbmjax", *methods.METHODS])
def test_no_method_leaps_as_the_arch_forms(method):
    forces = [peak(example(jacking={"cover_m": cover}), method) for cover in np.arange(3.4, 7.4, 0.1)]
    assert np.abs(np.diff(np.log(forces))).max() < 0.04


def test_adhesion_counts_in_undrained_clay_where_the_band_is_wider_and_sand_methods_stay_out():
    clay = jacking.design(project(SOFT_CLAY))
    sand = jacking.design(project())
    assert clay.peak_kn > 1.3 * peak(project(SOFT_CLAY | {"cohesion_kpa": 1})) and len(clay.stations) > 1
    widths = [found.peak_percentiles_kn["p90"] / found.peak_percentiles_kn["p10"] for found in (clay, sand)]
    assert widths[0] > 1.3 * widths[1]
    assert ["No measured drive" in " ".join(found.warnings) for found in (clay, sand)] == [True, False]
    assert clay.methods.dropna().method.tolist() == ["tbmjax", "gb50268", "jmta"]
    with pytest.raises(InputError, match="staheli is for silt, sand or gravel"):
        jacking.design(project(SOFT_CLAY), method="staheli")


def test_lubrication_the_percentile_and_a_users_drives_move_the_force():
    usual = jacking.design(project())
    assert any("gb50268 asks for more" in warning for warning in usual.warnings)
    assert peak(project(drive={"lubricated": False})) > 2 * usual.peak_kn
    assert peak(project(drive={"design_percentile": 50})) == pytest.approx(usual.peak_percentiles_kn["p50"])
    own = {"kind": "sand", "outer_diameter_m": 2.0, "cover_m": 8, "friction_kn_per_m": 40}
    assert peak(project(drive={"finished_drives": [own] * 3})) > 1.3 * usual.peak_kn


def test_jmta_takes_a_wheel_load_and_its_adhesion():
    shallow = jacking.design(project(drive={"cover_m": 2.0}), method="jmta")
    assert shown(shallow, "jmta")["p"] == pytest.approx(2 * 100 * 1.45 * 0.9 / (2.75 * 4.2), rel=1e-5)
    assert peak(project(drive={"cover_m": 2.0, "coefficients": {"jmta_wheel_kn": 0}}), "jmta") < 0.8 * shallow.peak_kn
    forces = [peak(project(SOFT_CLAY, {"coefficients": {"jmta_adhesion_kpa": kpa}}), "jmta") for kpa in (5, 6)]
    assert forces[1] - forces[0] == pytest.approx(0.35 * np.pi * 2 * 500, rel=1e-3)


def test_a_new_method_takes_one_function(monkeypatch):
    def constant(cells, given):
        return [
            shared_steps.face_force("0", 0 * cells.cover),
            shared_steps.friction("2πD", 2 * np.pi * cells.diameter),
        ]

    monkeypatch.setitem(methods.METHODS, "constant", None)
    methods.method("constant", methods.SOIL)(constant)
    assert jacking.design(project(), method="constant").peak_kn == pytest.approx(2000 * np.pi, rel=1e-5)


def test_boreholes_in_site_chainage_are_the_same_ground():
    found = jacking.design(layered(12_000.0))
    assert found.peak_kn == pytest.approx(peak(layered()))
    assert any("12,000.0" in warning for warning in found.warnings)
    with pytest.raises(InputError, match="start_chainage_m"):
        jacking.design(layered(12_000.0) | {"alignment": {"start_chainage_m": 0}})


@pytest.mark.parametrize("decimals", [3, 2])
@pytest.mark.parametrize("radius", [np.inf, 2000.0, 300.0])
def test_a_surveyed_axis_has_its_own_curvature_whatever_its_chainage_and_rounding(radius, decimals, tmp_path):
    along = np.arange(501.0)
    bearing = 0.7 + (along[1:] - 0.5) / radius
    points = {
        "chainage": 12_000 + along,
        "easting": 5e5 + np.append(0, np.cumsum(np.sin(bearing))),
        "northing": 3.4e6 + np.append(0, np.cumsum(np.cos(bearing))),
        "elevation": 20 + 0.00337 * along,
    }
    pd.DataFrame(points).round(decimals).to_csv(tmp_path / "axis.csv", index=False)
    calculator = Calculator.of(site.read_project(project(alignment={"file": str(tmp_path / "axis.csv")})), 500.0)
    curvature = calculator.cells.curvature[calculator.driven]
    np.testing.assert_allclose(curvature, 1 / radius, atol=0.0 if radius == np.inf else 10.0**-decimals / 15)


def test_a_river_weighs_on_the_face_but_not_on_the_pipes():
    def under(water):
        ground = {"soils": {"sand": {}}, "boreholes": [{"chainage_m": 0, "axis_depth_m": 9, "water_depth_m": water}]}
        return peak(project(ground=ground))

    assert under(-10) - under(0) == pytest.approx(98.1 * np.pi * 2.04**2 / 4, rel=1e-3)


@pytest.mark.parametrize(
    ("sections", "named"),
    [
        ({"jacking": {"bore_diameter_m": 3.0}}, "bore_diameter_m"),
        ({"jacking": {"cover_m": 1e300}}, "cover_m.*metres"),
        ({"jacking": {"coefficients": {"wall_safety": 0}}}, "wall_safety"),
        ({"pipe": {"wall_m": 1.7}}, "wall_m"),
        ({"pipe": {"strength_kpa": 23.1}}, "MPa"),
        ({"ground": {"soils": {"loam": {"unit_weight_kn_m3": 1.9}}}}, "t/m³"),
        ({"alignment": {"elements": [{"length_m": 1025, "radius_m": 0.3}]}}, "radii"),
    ],
)
def test_impossible_input_is_refused_by_name(sections, named):
    with pytest.raises(InputError, match=named):
        jacking.design(example(**sections))


@pytest.mark.parametrize("start", [12_500, 12_450, 12_300, 12_520])
def test_a_drive_against_the_chainage_is_refused(start):
    with pytest.raises(InputError, match="direction of the drive"):
        jacking.design(layered(12_000.0) | {"alignment": {"start_chainage_m": start}})


def test_within_a_long_survey_the_design_says_which_way_it_took():
    found = jacking.design(layered(12_000.0, length_m=200) | {"alignment": {"start_chainage_m": 12_250}})
    assert "from chainage 12,250 up to 12,450 m" in found.notes[0]


@pytest.mark.parametrize("lacking, advice", [("kind", "Set its kind"), ("cohesion_kpa", "no strength")])
def test_an_undrained_clay_that_is_half_described_is_a_warning(lacking, advice):
    soil = {key: value for key, value in SOFT_CLAY.items() if key != lacking}
    assert any(advice in warning for warning in jacking.design(project(soil)).warnings)
    assert not any(advice in warning for warning in jacking.design(project(SOFT_CLAY)).warnings)


def test_a_methods_steps_may_come_in_any_order(monkeypatch):
    code = methods.METHODS["gb50268"]
    backward = replace(code, steps_fn=lambda cells, given: code.steps_fn(cells, given)[::-1])
    unfinished = replace(code, steps_fn=lambda cells, given: code.steps_fn(cells, given)[:-1])
    monkeypatch.setitem(methods.METHODS, "backward", backward)
    expected = jacking.design(project(), method="gb50268")
    found = jacking.design(project(), method="backward")
    assert found.peak_kn == expected.peak_kn
    assert shown(found, "design") == shown(expected, "design")
    pd.testing.assert_frame_equal(found.ground, expected.ground)
    assert found.methods.set_index("method").mean_friction_kpa["backward"] == pytest.approx(9.5)

    monkeypatch.setitem(methods.METHODS, "backward", unfinished)  # A method that is defined again is compiled again.
    with pytest.raises(InputError, match="one step with the symbol f, not 0"):
        jacking.design(project())
