from .job import QUANTITIES as QUANTITIES
from .job import detect as detect
from .job import first_stage as first_stage
from .job import second_stage as second_stage
