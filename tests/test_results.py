import pandas as pd
import pytest

from tbmjax.results import Forecast


def test_ipython_prints_the_answer_and_its_warnings_and_not_every_field():
    pretty = pytest.importorskip("IPython.lib.pretty").pretty
    result = Forecast(name="", simulated=True, answer="All well.", warnings=("But.",), table=pd.DataFrame(), unit="mm")
    assert pretty(result) == "All well. (simulated)\nWarning: But."
