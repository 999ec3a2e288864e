"""What an import loads and changes. Each case needs a process in which nothing is loaded yet."""

import subprocess
import sys
from textwrap import dedent

import pytest

from tests.import_contracts import names_used, private_in


def run_python(code):
    done = subprocess.run([sys.executable, "-c", dedent(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("imports", "not_loaded"),
    [
        ("import tbmjax.cli.commands", {"jax", "pandas"}),
        ("from tbmjax.site import inspect, read_log", {"jax", "jaxtyping"}),
        ("import tbmjax.report, tbmjax.anomaly.job, tbmjax.anomaly.signal_detector", {"jax"}),
        ("from tbmjax.posture import advise, evaluate", {"flax", "evosax"}),
    ],
)
def test_light_work_loads_no_heavy_library(imports, not_loaded):
    run_python(f"import sys; {imports}; assert not {not_loaded} & set(sys.modules)")


def test_every_public_name_loads_and_changes_no_setting():
    """A name may first be used inside jit, where an array that its module made would be a leaked tracer."""
    run_python(
        """
        import inspect, jax, tbmjax

        def load(package):
            for member in (getattr(package, name) for name in getattr(package, "__all__", ())):
                if inspect.ismodule(member):
                    load(member)

        before = dict(jax.config.values)
        for name in ("engine", "twin", "plan", "learn", "explain"):
            load(getattr(tbmjax, name))
        assert not jax.live_arrays()
        load(tbmjax)
        assert before.items() <= jax.config.values.items()
        """
    )


@pytest.mark.parametrize(
    ("user", "source", "breached"),
    [
        ("shield.model", "from tbmjax.twin.leaps import trust", {"twin"}),
        ("shield.model", "from tbmjax import twin; twin.leaps.trust", {"twin"}),
        ("cli.options", "import tbmjax; tbmjax.site.output.check_outputs", {"site"}),
        ("posture.model", "from tbmjax.shield.whatif import _by_ring", {"shield.whatif"}),
        ("jacking.model", "from tbmjax.jacking.designing import stations", {"jacking.designing"}),
        ("shield.model", "from tbmjax.twin import steering, Prior; steering.Reading; Prior.without_means", set()),
        ("twin.steering", "from tbmjax.twin import leaps", set()),
    ],
)
def test_the_contract_tells_a_private_name_from_a_public_one(user, source, breached):
    found = {private_in(f"tbmjax.{user}", name) for name in names_used(source)} - {None}
    assert found == {f"tbmjax.{name}" for name in breached}
