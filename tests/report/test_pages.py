import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import tbmjax
from tbmjax import report
from tbmjax.cli import terminal
from tbmjax.jacking.results import Design
from tbmjax.report.language import translate
from tbmjax.results import Advice, Evaluation, Explanation

SOURCE = Path(tbmjax.__file__).parent
MODELS = Path(__file__).parents[1] / "models" / "format-1"
SYMBOLS = {"bar", "deg", "kPa", "min", "rev", "rpm", "tbmjax", "inspect", "Mantel", "Shapley"}
FILES = r"\w+\.csv"


@pytest.fixture(scope="module")
def results(drive):
    rings, pipes = (tbmjax.read_log(MODELS / name, MODELS / "project.toml") for name in ("rings.csv", "drive.csv"))
    models = {job: tbmjax.load_model(MODELS / f"{job}.tbm") for job in ("posture", "clearance", "jacking")}
    return [
        *(models[job].advise(rings) for job in ("posture", "clearance")),
        *(model.predict(pipes if job == "jacking" else rings) for job, model in models.items()),
        tbmjax.jacking.explain(pipes, models["jacking"]),
        tbmjax.posture.explain(rings),
        tbmjax.posture.evaluate(rings),
        tbmjax.jacking.design(SOURCE / "examples" / "jacking-paper.toml"),
        tbmjax.anomaly.detect(drive.log("stream.csv")),
        drive,
    ]


def test_the_answer_comes_first_and_simulated_figures_are_marked(results):
    for result in results:
        page = report.html(result, language="zh")
        assert re.search(r'class="answer">[^<]*[\u4e00-\u9fff]', page) and page.index('class="answer"') < page.index(
            "<figure"
        )
        assert ('class="simulated"' in page) == result.simulated
        assert all(("simulated" in figure.layout.title.text) == result.simulated for figure in report.figures(result))


def test_warnings_stand_directly_under_the_answer(results, capsys):
    for result in results:
        result = replace(result, answer="The answer.", warnings=("Gap <5 mm.",), notes=("A note.",))
        terminal.show(result)
        assert capsys.readouterr().out.splitlines()[1] == "Warning: Gap <5 mm."
        for page in (report.html(result), result._repr_html_()):
            assert re.search(r"The answer\.[^<]*</p>\s*<p[^>]*><strong>Warning:</strong> Gap &lt;5 mm", page)
        assert result.as_json()["warnings"] == ["Gap <5 mm."]


def test_facts_and_tables_are_read_only_views_of_the_fields(results):
    by_type = {type(result).__name__: result for result in results}
    advice = by_type["ClearanceAdvice"]
    assert advice.facts["keys"] is advice.keys
    assert advice.forecast.facts["smallest"] is advice.forecast.smallest
    assert advice.forecast.as_json()["forecast"] is advice.forecast.table
    assert by_type["Design"].tables["forces"] is by_type["Design"].forces
    assert not {"forces", "next_ring"} & set(by_type["Design"].as_json())
    assert set(by_type["Simulation"].tables) == {"rings.csv", "stream.csv", "events.csv"}
    for view in (advice.facts, advice.tables):
        with pytest.raises(TypeError):
            view["keys"] = None


def test_a_subclass_inherits_its_report_and_anything_else_has_none(results):
    class Mine(type(results[0])):
        pass

    mine = Mine(**{spec.name: getattr(results[0], spec.name) for spec in fields(results[0])})
    assert "Steering advice" in report.html(mine, mine)
    with pytest.raises(tbmjax.InputError, match="has no report"):
        report.html(tbmjax.inspect(MODELS / "rings.csv"))


def test_each_figure_of_a_headline_is_in_a_table_or_a_chart_of_its_page(results, text_of):
    number = r"\d+(?:,\d{3})*(?:\.\d+)?"
    for result in results:
        if isinstance(result, Advice | Explanation):  # Advice has the ring sheet, and an explanation quotes no figure.
            continue
        page = report.html(result)
        figures = re.findall(number, text_of(page, r'<div class="items">.*<div class="caveats">'))
        shown = np.array([float(figure.replace(",", "")) for figure in figures])
        for quoted in re.findall(number, text_of(page, '<p class="answer">.*?</p>').replace("90%", "")):
            value = float(quoted.replace(",", ""))
            rounding = max(0.5 * 10.0 ** -len(quoted.partition(".")[2]), 5e-4 * value)
            assert np.abs(shown - value).min() <= rounding, (quoted, result.answer)


def test_a_chinese_page_has_no_english(results, text_of):
    for result in results:
        page = report.html(replace(result, name="五号线"), language="zh")
        words = re.sub(FILES, "", text_of(page))
        if isinstance(result, Design):  # Its formulas, its sources and the project's keys are not translated.
            assert all(re.search("[\u4e00-\u9fff]", translate(name, "zh")) for name in result.steps["name"])
        else:
            assert set(re.findall("[A-Za-z_]{3,}", words)) <= SYMBOLS, type(result)


def test_tables_and_axes_have_units_and_plain_words(results, text_of):
    evaluation = next(result for result in results if isinstance(result, Evaluation))
    assert "ahead (rings) mean error (mm)" in text_of(report.html(evaluation))
    for result in results:
        assert not re.search(r"\b(mae|rmse|horizon|[a-z]+_[a-z_]+)\b", text_of(report.html(result), "<th.*?</th>"))


def test_neither_a_page_nor_the_terminal_has_our_jargon(results, text_of, capsys):
    jargon = r"\b(prior|RMS|vaf|a20|mae|rmse|horizon|[a-z]+_[a-z_A-Z0-9]+)\b"
    for result in results:
        terminal.show(result)
        assert not re.findall(jargon, capsys.readouterr().out), type(result)
        if not isinstance(result, Design):  # Its steps quote the project's keys and the formulas' symbols.
            assert not re.findall(jargon, text_of(report.html(result, result))), type(result)


def test_the_charts_draw_at_the_width_of_a_phone_with_no_console_error(results, browser, tmp_path):
    report.write(tmp_path, *results[:-1])
    script = """[document.querySelectorAll('figure').length, document.querySelectorAll('.js-plotly-plot').length,
        document.documentElement.scrollWidth]"""
    [(figures, drawn, width)] = browser.measure([tmp_path / "details.html"], 390, script)
    assert drawn == figures > 25 and width <= 390
