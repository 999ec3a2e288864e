"""The stored models stand for files that users already have, so they are never written again.

If a test that reads them fails, mend the code. A new format gets a new folder, and an entry here.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import tbmjax

MODELS = Path(__file__).parent / "models"
SHA256 = {
    "format-1": {
        "anomaly.tbm": "21ada55411c9dbbe81034d357e9446a875fd9ff4ec4da3d49a2f7454b74ae4a1",
        "answers.json": "98e64121bf1a3bc644c3b887b483ebe54a352986f643c074dd000025405c8cc4",
        "clearance.tbm": "55f1cd77999120632e37bd2dfa77c95d1023377b9aab7377921fa8792620e1ce",
        "drive.csv": "0c49c375b2f7a85790bdadcbdd6584da17be395f1760d5da4bcb21815b3ebe9b",
        "jacking.tbm": "df0b502068c33dc9533c6e16125ec68343156f03246bd72ec6719e15fbc9ccc2",
        "posture.tbm": "8569e344fe449ffac1baed24e0a903e4e0fea42eb2a1e90aec8a1aba83482a79",
        "project.toml": "2a73c201f1777c26f07a9a1fb8d9c8e9d601c4472c45f9c2658e5f31619aeb75",
        "rings.csv": "bd66fc40dada78038ecc33705ba4a5f9ad2636e2fddfb016cdc2da8ffdeb1231",
    },
    "format-2": {
        "anomaly.tbm": "d76a3a05abb6f78bb6ec5a63347fbc5a9c72993380358f6fdc0388c380ea4ba5",
        "answers.json": "6ff0acf4cb7f214a5b89172a61b071727eb5671f029d9d011d5ab78a42ac5109",
        "clearance.tbm": "381bd500fa1a93573d05112f206fc8ca81c05f542632a6d96158e020414fe65f",
        "jacking.tbm": "884453951918a1e73cc7da32c6b31122531552245205c09f4c0e552ee45f169c",
        "posture.tbm": "df3ee345b7eb2c72ca0c774aaf78ed65f88c3aed996d93595cf0c63b8448a7e0",
        "signals.tbm": "b58f36e348c357df411d2d1b69d1d817ce05e5255fe2f779a98523e0b6456c1a",
    },
}


def test_each_formats_files_are_as_they_were_released():
    found = {
        folder.name: {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}
        for folder in MODELS.glob("*/")
    }
    assert found == SHA256


@pytest.mark.parametrize("name", ["posture", "clearance", "jacking", "anomaly", "signals"])
def test_a_model_of_format_2_answers_as_when_it_was_stored(name):
    """Each was fitted on the first 40 rows of format 1's logs. On the later rows alone, only the model knows those."""
    logs = MODELS / "format-1"
    log = tbmjax.read_log(logs / ("drive.csv" if name == "jacking" else "rings.csv"), logs / "project.toml")
    later = log if name == "jacking" else log.select(slice(40, None))
    model = tbmjax.load_model(MODELS / "format-2" / f"{name}.tbm")
    found = model.detect(later).scores.score if name in ("anomaly", "signals") else model.predict(later).table.predicted
    stored = json.loads((MODELS / "format-2" / "answers.json").read_text())[name]
    np.testing.assert_allclose(found, stored, rtol=1e-3, atol=0.02)
