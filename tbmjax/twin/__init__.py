"""Twins: the engine reduced to what a log can identify, with its uncertainty. All share one recursive estimator."""

from tbmjax._lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    autoregression=("Autoregression", "AutoregressionConfig", "Path", "Prior", "NINETY"),
    outline=("Outline",),
    steering=("SteeringTwin", "Reading", "Settings", "Course"),
    estimator=("Belief", "ErrorSize", "Innovation"),
    excavation=("Excavation",),
    jacking=("JackingTwin",),
    column=("ColumnConfig",),
    trials=("PriorConfig",),
)
