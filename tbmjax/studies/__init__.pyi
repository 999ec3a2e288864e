from . import beside_default as beside_default
from .results import Exhibit as Exhibit
from .results import Plot as Plot
from .results import Reproduction as Reproduction
from .running import PAPERS as PAPERS
from .running import cost_of as cost_of
from .running import reproduce as reproduce
