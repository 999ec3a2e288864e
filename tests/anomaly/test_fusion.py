import numpy as np
import pandas as pd
import pytest

from tbmjax.anomaly.paper import fusion
from tbmjax.anomaly.paper.library import Library

CENTRES = {"normal": [0.0, 0.0], "mud_cake": [0.8, 0.8], "cutter_wear": [-0.8, 0.8]}
RINGS = {"n": CENTRES["normal"], "m": CENTRES["mud_cake"], "w": CENTRES["cutter_wear"], "?": [0.0, -0.9]}


@pytest.fixture(scope="module")
def library():
    noise = np.random.default_rng(0).normal(0, 0.08, (60, 2))
    names = np.repeat(list(CENTRES), 20)
    return Library(pd.DataFrame(noise + [CENTRES[name] for name in names], names))


def fused(library, rings, detected):
    correlations = np.array([RINGS[ring] for ring in rings])
    alarm = fusion.fuse(np.array([mark == "x" for mark in detected]), correlations, library)
    return "".join(np.where(alarm, "x", "."))


@pytest.mark.parametrize(
    ("rings", "detected", "expected"),
    [
        ("nmmmmmnn", ".xx.x...", ".xxxxx.."),  # a known scenario bridges the detector's gaps, until it ends
        ("nnnnnnnn", "..xx....", "........"),  # an alarm on normal correlations is dropped
        ("nmmmmmnn", "........", "........"),  # a scenario alone opens no section
        ("nn????nn", "..xx....", "..xx...."),  # a new scenario is kept, and not carried on
        ("nmmwwwww", ".xx.....", ".xx....."),  # nor is a section that turns into another scenario
    ],
)
def test_the_scenario_both_adds_and_removes_alarms(library, rings, detected, expected):
    assert fused(library, rings, detected) == expected


def test_no_alarm_depends_on_a_later_ring(library):
    rng = np.random.default_rng(1)
    rings = "".join(np.repeat(rng.choice(list(RINGS), 12), 5))
    detected = "".join(rng.choice(["x", "."], 60))
    whole = fused(library, rings, detected)
    assert whole != detected
    assert all(fused(library, rings[:end], detected[:end]) == whole[:end] for end in range(1, 60))


def test_a_signature_is_each_rings_pearson_correlation():
    values = np.random.default_rng(2).normal(size=(40, 2))
    samples = pd.DataFrame({"ring": np.repeat([1, 2], 20), "energy": values[:, 0], "torque": values[:, 1], "rpm": 1.0})
    found = fusion.signatures(samples)
    assert found["energy~torque"][2] == pytest.approx(np.corrcoef(values[20:].T)[0, 1])
    assert found.drop(columns="energy~torque").isna().all(axis=None)
