"""The posture paper's genetic choice of inputs and hyperparameters, for one of its `pipelines`."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Bool, Float

from tbmjax import search
from tbmjax.posture.paper.pipelines import CHOICES, MAX_HIDDEN, Budget, Cases, Member, Pipeline, mask_of, train


@dataclass(frozen=True)
class Selected:
    """The best member of a search.

    Attributes:
        pipeline: Its trained model.
        member: Its genes.
        history: The best R² of a free run through the validation rows, after each generation.
    """

    pipeline: Pipeline
    member: Member
    history: Float[np.ndarray, " generations"]

    @property
    def mask(self) -> Bool[np.ndarray, " inputs"]:
        """The inputs that it reads."""
        return mask_of(self.member)


def space(model: str, inputs: int, budget: Budget) -> tuple[list, list, list[str]]:
    """The lower bound, the upper bound and the kind of each of a member's genes, for a `model` of so many `inputs`."""
    sizes = {"mlp": (8, MAX_HIDDEN, "integer"), "svr": (0.01, 10, "real"), "boosting": (10, budget.trees, "integer")}
    mask = [(0, 1, "categorical") for _ in range(inputs - 1)]
    share = (0, 1, "real")
    choice = (0, len(CHOICES[model]) - 1, "categorical")
    lower, upper, kinds = zip(*mask, share, choice, sizes[model], strict=True)
    return list(lower), list(upper), list(kinds)


def training_rows(rows: int) -> int:
    """How many of so many `rows` train, before those that validate: 3 to 1, as are the paper's 60% and 20%."""
    return 3 * rows // 4


def split(cases: Cases) -> tuple[Cases, Cases]:
    """The training rows, and the validation rows after them."""
    first = training_rows(len(cases.y))
    return cases.part(slice(first)), cases.part(slice(first, None))


def select(model: str, cases: Cases, budget: Budget, seed: int = 0) -> Selected:
    """Search for the member that runs free through the validation rows with the least squared error.

    Args:
        model: "mlp", "svr" or "boosting".
        cases: Both the training and the validation rows; see `split`.
        budget: What the search and each training may spend.
        seed: Of both.
    """
    training, validation = split(cases)
    # The search gives back only genes, so each generation's best pipeline is kept here, and need not be trained again.
    best_pipelines: list[Pipeline] = []
    best_errors: list[float] = []

    def errors_of(members: Float[np.ndarray, "members genes"]) -> Float[np.ndarray, " members"]:
        pipelines = train(model, members, training, budget, seed)
        errors = np.array([np.mean((pipeline.run_free(validation.x) - validation.y) ** 2) for pipeline in pipelines])
        best_pipelines.append(pipelines[errors.argmin()])
        best_errors.append(errors.min())
        return errors

    lower, upper, kinds = space(model, cases.x.shape[1], budget)
    best = search.genetic_minimize(
        errors_of,
        lower,
        upper,
        key=jax.random.key(seed),
        kinds=kinds,
        population=budget.population,
        generations=budget.generations,
    )
    history = 1 - np.minimum.accumulate(best_errors) / max(validation.y.var(), 1e-12)
    return Selected(best_pipelines[np.argmin(best_errors)], best.x, history)
