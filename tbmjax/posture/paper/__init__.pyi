from .job import BUDGETS as BUDGETS
from .job import Inputs as Inputs
from .job import PaperModel as PaperModel
from .job import fit as fit
from .job import geology_features as geology_features
from .pipelines import CHOICES as CHOICES
from .pipelines import Budget as Budget
