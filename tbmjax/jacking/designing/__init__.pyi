from . import inputs as inputs
from . import methods as methods
from . import shared_steps as shared_steps
from . import steps as steps
from .calculator import Calculator as Calculator
from .calculator import all_coefficients as all_coefficients
from .capacity import Capacity as Capacity
from .default import DEFAULT_METHOD as DEFAULT_METHOD
