from dataclasses import replace

import jax
import numpy as np
import pytest

from tbmjax import engine
from tbmjax.twin import Reading, Settings, SteeringTwin, effect_scores, prior, steering


def exactly(scene):
    return engine.SceneRange(scene, np.zeros((len(engine.PARAMETERS),) * 2))


def step_response(twin):
    state = twin.init()
    settled = state.motion._replace(past=state.motion.past._replace(steps=1000.0))
    return np.asarray(twin.motion.step_responses(settled, 5))[:, 0]


@pytest.mark.parametrize("stiffer", [1.0, 3.0])
def test_the_priors_step_response_is_the_engines(stiffer):
    scene = engine.scaled(engine.example("epb"), {"modulus": stiffer})
    controls = scene.neutral_controls(12)
    tilt = -1000.0 * np.sin(scene.machine.jack_angle)
    drive = engine.rollout(scene, replace(controls, jack_pressure=controls.jack_pressure + tilt[None]))
    by_engine = 1e3 * np.column_stack([drive.head_horizontal, drive.tail_horizontal])[:5]
    by_twin = 10 * step_response(SteeringTwin.from_engine(exactly(scene)))[:, :2, 0]
    np.testing.assert_allclose(by_twin, by_engine, atol=0.2 * by_engine[4, 0])


def test_a_key_closes_the_gap_on_its_side_as_the_rings_geometry_has_it():
    scene = engine.example("epb")
    twin = SteeringTwin.from_engine(exactly(scene), prior.SIGNALS, np.radians([0, 90, 180, 270]))
    half_turn_mm = 1e3 * float(scene.lining.taper / scene.lining.outer_diameter * scene.lining.width) / 2
    response = step_response(twin)
    assert response[0, twin.place("gap"), -1] == pytest.approx(-half_turn_mm, rel=0.15)
    assert not response[:, :2, -1].any()


def test_it_works_under_jit_vmap_and_grad():
    twin = SteeringTwin.from_engine(exactly(engine.example("epb")))
    state, _ = twin.update(twin.init(), Reading(head=np.ones(2), tail=np.ones(2), tilt=np.zeros(2)))

    def head(tilt):
        return twin.forecast(state, Settings.straight(5)._replace(tilt=tilt * np.ones((5, 2)))).mean[4, 0, 0]

    heads, slopes = jax.jit(jax.vmap(jax.value_and_grad(head)))(np.array([0.0, 10.0]))
    assert float(heads[0]) == pytest.approx(1.0) and slopes[0] > 0
    np.testing.assert_allclose(slopes, (heads[1] - heads[0]) / 10, rtol=1e-4)


def test_the_jacks_effect_is_found_with_its_sign_and_axis_though_the_crew_reacts():
    """The tilt lifts the head, and the other axis's pushes it left. Each ring's tilt also answers the last move."""
    rng = np.random.default_rng(0)
    twin = SteeringTwin.from_engine(exactly(engine.example("epb")))
    head, tilt = np.zeros((2, 400, 2))
    for ring in range(2, 400):
        step = rng.normal(0, 3, 2) - 2 * (head[ring - 1] - head[ring - 2])
        tilt[ring] = tilt[ring - 1] + step
        head[ring] = head[ring - 1] + np.array([-0.2, 0.2]) * step[1] + rng.normal(0, 1, 2)
    readings = jax.tree.map(lambda one: np.broadcast_to(one, (400, *np.shape(one))), Reading(tail=np.zeros(2)))
    _, trace = steering.walk_through(twin, twin.init(), readings._replace(head=head, tilt=tilt))
    (horizontal, horizontal_across), (vertical, vertical_across) = effect_scores(twin, trace, "tilt", {"head": 1.0})
    assert vertical > 8 and horizontal_across < -8 and max(abs(horizontal), abs(vertical_across)) < 3
