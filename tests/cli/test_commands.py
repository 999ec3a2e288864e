import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer

from tbmjax.cli import terminal
from tbmjax.cli.commands import app
from tbmjax.results import Evaluation

MODELS = Path(__file__).parents[1] / "models" / "format-1"
RINGS, PROJECT = MODELS / "rings.csv", ("--project", MODELS / "project.toml")


def test_kept_programs_answer_as_fresh_ones_and_a_truncated_one_is_replaced(run, tmp_path):
    def predict():
        command = [sys.executable, "-m", "tbmjax", "posture", "predict", RINGS, *PROJECT, "--json"]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    first = predict()
    entry = min(tmp_path.glob("*-cache"), key=lambda path: path.stat().st_size)
    entry.write_bytes(entry.read_bytes()[:100])
    second = predict()
    assert second.stdout == first.stdout and "cache" not in second.stderr
    assert not entry.exists() or entry.stat().st_size > 100
    fresh = run("posture", "predict", RINGS, *PROJECT, "--json")
    kept, fresh = (pd.DataFrame(json.loads(result.stdout)["forecast"]) for result in (second, fresh))
    pd.testing.assert_frame_equal(kept, fresh, atol=0.02)


@pytest.mark.parametrize("command", [("inspect",), ("anomaly", "detect"), ("posture", "predict")])
def test_the_json_has_warnings_and_the_next_ring(run, command):
    table = pd.read_csv(RINGS)
    printed = json.loads(run(*command, RINGS, *PROJECT, "--json").stdout)
    assert isinstance(printed["warnings"], list)
    assert printed["next_ring"] == table.ring.iloc[-1] + 1


def test_every_command_with_a_result_has_json():
    def lacking(command, name=""):
        if hasattr(command, "commands"):
            return {found for part, one in command.commands.items() for found in lacking(one, part)}
        return set() if any("--json" in option.opts for option in command.params) else {name}

    assert lacking(typer.main.get_command(app)) == {"fit", "watch", "examples"}


@pytest.mark.parametrize(("command", "key"), [("evaluate", "scores"), ("explain", "ranking")])
def test_the_json_is_all_that_is_printed_and_equals_the_file(run, tmp_path, command, key):
    printed = json.loads(run("jacking", command, MODELS / "drive.csv", *PROJECT, "--json", "--out", tmp_path).stdout)
    assert printed[key] and printed == json.loads((tmp_path / "metrics.json").read_text("utf-8"))


def test_inspect_names_the_columns_that_never_change(run, tmp_path):
    pd.read_csv(RINGS).assign(valve=3).to_csv(tmp_path / "log.csv", index=False)
    assert "one value throughout, or none: 1 (valve)" in run("inspect", tmp_path / "log.csv").stdout


def test_evaluate_writes_the_contracted_files(run, tmp_path):
    run("posture", "evaluate", RINGS, *PROJECT, "--out", tmp_path, "--horizon", 1, "--horizon", 5, "--start", 50)
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert list(table) == ["row", "target", "horizon", "model", "measured", "predicted", "lower", "upper"]
    assert (
        set(table.model) == {"tbmjax", "last_value"}
        and set(table.row) == set(range(50, 60))
        and set(table.horizon) == {1, 5}
    )
    assert (
        table.query("target == 'head_vertical'").measured[:10].tolist()
        == pd.read_csv(RINGS).head_vertical[50:].tolist()
    )
    assert json.loads((tmp_path / "metrics.json").read_text())["simulated"]


@pytest.mark.parametrize("job", ["posture", "clearance"])
def test_a_stored_model_advises_as_a_fresh_fit_does(run, tmp_path, job):
    run(job, "fit", RINGS, *PROJECT, "--model", tmp_path / "model")
    stored, fresh = (
        json.loads(run(job, "advise", RINGS, *PROJECT, "--json", *model).stdout)
        for model in (("--model", tmp_path / "model"), ())
    )
    assert stored == fresh and stored["current"]["jack_pressure_A"] == pd.read_csv(RINGS).jack_pressure_A.iloc[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="tail_vertical"), "no column 'tail_vertical'"),
        (lambda table: table.drop(columns="jack_pressure_C"), "no column 'jack_pressure_C'"),
        (lambda table: table[:9], "too few"),
        (lambda table: table[:0], "no table"),
        (
            lambda table: table.assign(head_vertical=table.head_vertical.astype(object).mask(table.index == 12, "jam")),
            "row 12, column 'head_vertical'",
        ),
    ],
)
def test_bad_input_gives_exit_code_2_and_no_output(run, tmp_path, change, message):
    change(pd.read_csv(RINGS)).to_csv(tmp_path / "log.csv", index=False)
    error = run("posture", "evaluate", tmp_path / "log.csv", *PROJECT, "--out", tmp_path / "out", code=2).stderr
    assert message in error and "log.csv" in error and not (tmp_path / "out").exists()


def test_a_files_text_stays_text(run, tmp_path):
    header = "=HYPERLINK(1)</script><img src=x>\x1b[31m[bold]"
    values = [row % 3 + 50 * (row > 90) for row in range(100)]
    pd.DataFrame({header: values, "dead\x1b[2J": 1}).to_csv(tmp_path / "log.csv", index=False)
    shown = run(
        "anomaly", "detect", tmp_path / "log.csv", "--signal", header, "--train-rows", 60, "--out", tmp_path / "out"
    ).output
    assert "\x1b" not in shown + run("inspect", tmp_path / "log.csv").output and "[bold]" in shown
    assert pd.read_csv(tmp_path / "out" / "events.csv").signal[0] == f"'{header}"
    assert "<img src=x>" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_table_of_scores_has_units_and_fits_a_terminal(capsys):
    rows = {"row": [0, 1], "target": "torque", "horizon": 1, "model": "last_value", "measured": [3000.0, 3100.0]}
    predictions = pd.DataFrame(rows).assign(predicted=3456.7, lower=0.0, upper=5000.0)
    terminal.show(Evaluation(name="", simulated=False, predictions=predictions, unit="kN*m"))
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 110
    assert printed.count("(kN*m)") == 2
    assert "last value" in printed and "406.7" in printed
