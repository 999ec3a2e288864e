"""The engines: mechanical models of a shield drive and of a jacking drive, differentiable in all their inputs.

A `Scene` holds the `parts` of a shield drive and the `loads` between them. `shield` advances it: each `step` finds the
`balance` of the loads, builds a ring, and gives a `Drive`'s readings. To add a load, see `Scene.with_load`. `jacking`
is the engine of a string of pipes.
"""

from tbmjax.engine.examples import example
from tbmjax.engine.jacking import Push, Route, push, route_of
from tbmjax.engine.limits import MEMORY_RINGS, check
from tbmjax.engine.loads import STATIONS, Load, Pose, Shove
from tbmjax.engine.parts import Alignment, Ground, Lining, Machine, Soil
from tbmjax.engine.records import GAUGE_DEGREES, Controls, Disturbance, Drive, State, Status
from tbmjax.engine.response import TILT, TURN, Response, step_response, step_responses
from tbmjax.engine.scene import Scene, trim
from tbmjax.engine.section import Section, section_at
from tbmjax.engine.shield import init, rollout, step
from tbmjax.engine.tracking import Gains, Logged, track
from tbmjax.engine.uncertainty import PARAMETERS, SceneRange, scaled, value_of

__all__ = [
    "GAUGE_DEGREES",
    "MEMORY_RINGS",
    "PARAMETERS",
    "STATIONS",
    "TILT",
    "TURN",
    "Alignment",
    "Controls",
    "Disturbance",
    "Drive",
    "Gains",
    "Ground",
    "Lining",
    "Load",
    "Logged",
    "Machine",
    "Pose",
    "Push",
    "Response",
    "Route",
    "Scene",
    "SceneRange",
    "Section",
    "Shove",
    "Soil",
    "State",
    "Status",
    "check",
    "example",
    "init",
    "push",
    "rollout",
    "route_of",
    "scaled",
    "section_at",
    "step",
    "step_response",
    "step_responses",
    "track",
    "trim",
    "value_of",
]
