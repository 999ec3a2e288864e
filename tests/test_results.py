import pandas as pd
import pytest

from tbmjax.results import Forecast


def test_ipython_prints_the_answer_and_its_warnings_and_not_every_field():
    pretty = pytest.importorskip("IPython.lib.pretty").pretty
    result = Forecast(name="", simulated=True, answer="All well.", warnings=("But.",), table=pd.DataFrame(), unit="mm")
    assert pretty(result) == "All well. (simulated)\nWarning: But."


@pytest.mark.parametrize("scale", [1.0, 1e-3])
def test_a_shown_forecast_has_the_decimals_of_its_largest_value_in_any_unit(scale):
    values = {"predicted": -0.0007785 * scale, "lower": -8.12345 * scale, "upper": 32.456789 * scale}
    result = Forecast(name="", simulated=True, table=pd.DataFrame([values | {"horizon": 1}]), unit="")
    (shown,) = result.shown_tables()
    assert shown.iloc[0, :3].tolist() == pytest.approx([0.0, -8.12 * scale, 32.46 * scale], rel=1e-9)
    assert str(shown.predicted[0]) == "0.0"
    assert result.files()["forecast.csv"].predicted[0] == values["predicted"]
