"""Simulated drives with what real logs have and the fitted models lack.

`world` draws a site: its scene, its `crew`, its `faults` and the `conditions` of each ring. `rings` drives the engine
through it, `drive` keeps what has happened, and `files` writes that as a site would. `pipes` does the same for pipe
jacking.
"""

from tbmjax._lazy import lazy_exports

# Lazy, so that a report can name `Simulation` without loading the engine.
__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    advised=("closed_loop",),
    world=("draw_world",),
    drive=("ShieldDrive",),
    files=("shield",),
    kinematics=("kinematic",),
    pipes=("jacking",),
    sections=("jacking_sections",),
    sensors=("SensorFault",),
    results=("Simulation",),
)
