from string import Formatter

import pytest

from tbmjax.report import extraction
from tbmjax.report.charts import Chart
from tbmjax.report.language import LANGUAGES, catalogue, translate
from tbmjax.text import say

TRANSLATED = [language for language in LANGUAGES if language != "en"]


def placeholders(template):
    return {(name, form) for _, name, form, _ in Formatter().parse(template) if name is not None}


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_sentence_is_translated_with_the_same_placeholders(language):
    words = catalogue(language)
    assert not extraction.templates() - set(words), "run `make translations`, and fill in each empty msgstr"
    for english, translated in words.items():
        assert placeholders(translated) == placeholders(english), english


@pytest.mark.parametrize("language", TRANSLATED)
def test_the_catalogue_is_sorted_and_has_nothing_unused(language):
    content = (extraction.LOCALE / f"{language}.po").read_bytes()
    assert content == extraction.updated(content), "run `make translations`"


def test_an_update_keeps_translations_adds_new_sentences_and_drops_unused_ones():
    before = 'msgid "Events"\nmsgstr "事件"\n\nmsgid "Never said"\nmsgstr "无"\n'
    after = extraction.updated(before.encode()).decode()
    assert 'msgid "Events"\nmsgstr "事件"\n' in after
    assert 'msgid "Warning:"\nmsgstr ""\n' in after
    assert "Never said" not in after


def test_a_quantity_is_put_in_words_but_a_header_stays_as_it_is_typed():
    sentence = say("Cells without a reading in {header}: {count}.", header="head_vertical", count=2)
    assert all("head_vertical" in translate(sentence, language) for language in LANGUAGES)
    assert translate(say("{names}", names="head_vertical, cutter_wear"), "en") == "head vertical, cutter wear"


def test_a_heatmap_names_both_its_axes_in_the_readers_language():
    chart = Chart("").add(type="heatmap", x=["head_vertical"], labels=["torque (t-1)"], z=[[1.0]])
    [trace] = chart.specification("zh")["data"]
    assert (trace["x"], trace["y"]) == (["盾首垂直偏差"], ["上一环的扭矩"])


def test_values_are_filled_in_and_a_users_own_text_stays():
    assert translate(say("Nothing unusual was found in {rings} rings.", rings=12), "zh") == "12 环中未发现异常。"
    assert [translate(text, "zh") for text in ("Line 3 {east}", "")] == ["Line 3 {east}", ""]
