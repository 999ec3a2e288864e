import equinox as eqx
import jax
import numpy as np
import pytest

from tbmjax import programs

TRACED = []


class Spring(eqx.Module):
    stiffness: jax.Array
    name: str = eqx.field(static=True)


def stiffened(spring, factor, offset=0):
    TRACED.append(factor)
    return {"spring": Spring(spring.stiffness * factor + offset, spring.name), "factor": factor}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TBMJAX_TRACES", str(tmp_path / "traces"))
    TRACED.clear()
    return tmp_path / "traces"


def in_a_new_run(*args, **named):
    return programs.jit(stiffened)(*args, **named)


def test_a_later_run_takes_new_values_through_the_kept_trace(folder):
    in_a_new_run(Spring(np.ones(2), "a"), 2)
    found = in_a_new_run(Spring(np.array([3.0, 4.0]), "a"), 2)
    assert TRACED == [2] and (found["spring"].name, found["factor"]) == ("a", 2)
    np.testing.assert_array_equal(found["spring"].stiffness, [6, 8])


def test_whatever_a_trace_depends_on_gives_a_new_one(folder, monkeypatch):
    spring = Spring(np.ones(2), "a")
    in_a_new_run(spring, 2)
    assert in_a_new_run(spring, 3)["spring"].stiffness[0] == 3
    assert in_a_new_run(spring, 2, offset=1)["spring"].stiffness[0] == 3
    assert in_a_new_run(Spring(np.ones(3), "a"), 2)["spring"].stiffness.shape == (3,)
    assert in_a_new_run(Spring(np.ones(2), "b"), 2)["spring"].name == "b"
    with jax.enable_x64(True):
        assert in_a_new_run(spring, 2)["spring"].stiffness.dtype == np.float64
    monkeypatch.setattr(programs, "_code_stamp", lambda: "edited")
    in_a_new_run(spring, 2)
    assert len(TRACED) == len(list(folder.iterdir())) == 7


@pytest.mark.parametrize("damage", ["cut short", "zeroed", "empty"])
def test_a_damaged_or_unwritable_store_only_costs_a_trace(folder, monkeypatch, damage):
    spring = Spring(np.ones(2), "a")
    in_a_new_run(spring, 2)
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    middle = len(whole) // 2
    kinds = {"cut short": whole[:middle], "zeroed": whole[:middle] + bytes(9) + whole[middle + 9 :], "empty": b""}
    path.write_bytes(kinds[damage])
    assert in_a_new_run(spring, 2)["spring"].stiffness[0] == 2
    in_a_new_run(spring, 2)
    assert len(TRACED) == 2
    monkeypatch.setenv("TBMJAX_TRACES", str(path / "under-a-file"))
    assert in_a_new_run(spring, 2)["spring"].stiffness[0] == 2


def test_gradients_pass_through(folder):
    assert jax.grad(lambda value: in_a_new_run(Spring(value, "a"), 2)["spring"].stiffness)(1.0) == 2
