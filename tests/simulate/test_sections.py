import numpy as np

from tbmjax import metrics, simulate
from tbmjax.jacking import paper
from tbmjax.jacking.designing import inputs


def test_the_theory_knows_the_layers_and_only_the_hidden_lubrication_escapes_it():
    equal = simulate.jacking_sections(3)
    hidden = simulate.jacking_sections(3, hidden_lubrication=True)
    theories = [inputs.theory(log.project, log["distance"]) for log in equal]
    friction = np.diff(theories[0][::10])
    assert friction.std() > 0.1 * friction.mean()

    def slopes(logs):
        return [np.polyfit(theory, log["jacking_force"], 1)[0] for theory, log in zip(theories, logs, strict=True)]

    np.testing.assert_allclose(slopes(equal), 1.42 / 3.54, rtol=0.15)
    assert np.ptp(slopes(hidden)) > 2 * np.ptp(slopes(equal))
    np.testing.assert_array_equal(equal[2]["cutter_current"], hidden[2]["cutter_current"])


def test_the_distance_does_not_explain_the_held_out_section_and_the_theory_does():
    scores = {paper.distance_line: [], paper.calibrated_theory: []}
    for seed in range(16):
        *seen, held_out = paper.drives_of(simulate.jacking_sections(seed))
        pool = paper.Pool.of(seen)
        for fit_fn, found in scores.items():
            found.append(metrics.scores(held_out.readings.force, fit_fn(pool)(held_out.x))["r2"])
    assert np.median(scores[paper.distance_line]) < 0.5
    assert min(scores[paper.calibrated_theory]) > 0.9


def test_the_sections_lie_mostly_in_the_papers_soils():
    shares = np.zeros((3, 3))
    for seed in range(5):
        for section, log in enumerate(simulate.jacking_sections(seed)):
            cells = inputs.Cells.of(log.project, log["distance"][-1])
            driven = cells.distance < log["distance"][-1]
            shares[section] += [soil[driven].mean() for soil in (cells.silt, cells.sand, cells.clay)]
    assert shares.argmax(1).tolist() == [0, 0, 2]
