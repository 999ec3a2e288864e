from .making import make as make
from .record import Record as Record
from .results import RingSheet as RingSheet
from .results import ShieldAdvice as ShieldAdvice
from .watching import WatchConfig as WatchConfig
from .watching import Watcher as Watcher
