"""Each paper's method beside the same in PyTorch or scikit-learn, on simulated data."""

import warnings
from functools import partial

import jax
import numpy as np
import torch

from benchmarks import torch_peers as peers
from benchmarks.timing import once, speed_header, speed_row, timed
from tbmjax import anomaly, learn, search, simulate
from tbmjax.anomaly.paper import networks, rolling
from tbmjax.clearance import paper as clearance
from tbmjax.jacking import paper as jacking
from tbmjax.jacking.paper.networks import RECIPE
from tbmjax.posture import paper as posture
from tbmjax.posture.paper import pipelines, selection
from tbmjax.posture.paper.job import Training


def anomalies(drive):
    samples = anomaly.energy_per_advance(drive.log("stream.csv"))
    values = samples.energy.rolling(5, min_periods=1).mean().to_numpy()
    windows = np.lib.stride_tricks.sliding_window_view(learn.Scaler.standard(values[:2000])(values[:2000]), 48).astype(
        "f"
    )
    sequences = windows[:, :6][np.arange(1400)[:, None] + 48 * np.arange(12)]
    for name, model, loss_fn, peer, x in (
        ("VAE", networks.VAE(), networks.vae_loss, peers.VAE, windows),
        ("LSTM", learn.LSTM(6, 64, 6), networks.lstm_loss, peers.LSTM, sequences),
    ):
        first, warm, losses = timed(
            partial(
                lambda *given: (
                    learn.train(*given, steps=1000, batch_size=32, learning_rate=2e-3, final_rate_share=1.0).losses
                ),
                model,
                loss_fn,
                {"x": x},
            ),
            3,
        )
        seconds, _ = once(partial(peers.train, theirs := peer(), peer.loss, {"x": x}, 1000, 32, 2e-3))
        speed_row(
            f"{name}, 1,000 steps",
            "PyTorch",
            seconds,
            first,
            warm,
            f"loss {losses[-100:].mean():.3g}; PyTorch {theirs.loss({'x': torch.as_tensor(x)}).item():.3g}",
        )
    bounds = np.arange(2160, 240 * 160, 240)
    first, warm, found = timed(lambda: rolling.watch(values, bounds, rolling.Rolling.of("paper"), False), 1)
    seconds, theirs = once(lambda: rolling.watch(values, bounds, peers.Rolling(), False))
    speed_row(
        "anomaly paper, 150 rings",
        "PyTorch",
        seconds,
        first,
        warm,
        "rings in alarm {}; PyTorch {}".format(*(np.sum(one[:, 0] > one[:, 1]) for one in (found, theirs))),
    )


def tail_clearance():
    table = clearance.Table.of(simulate.ShieldDrive(0, "slurry", 555, gauges=(315, 0, 45)).run().log(), 0)

    def protocol(kind):
        # Chance decides when a model retunes, and a retuning outweighs all else. Without any, both do equal work.
        model = kind(table, protocol=clearance.Protocol(retune_ratio=np.inf))
        for known in range(501, 556, 3):
            model.update(known)
        return model

    first, warm, ours = timed(lambda: protocol(clearance.Online), 1)
    seconds, theirs = once(lambda: protocol(peers.Online))
    quality = f"RMSE {np.mean(ours.errors):.2f} mm; PyTorch {np.mean(theirs.errors):.2f}"
    speed_row("clearance paper, 501 rings and 18 updates, no retuning", "PyTorch", seconds, first, warm, quality)


def pipe_jacking():
    pool = jacking.Pool.of(jacking.drives_of(simulate.jacking_sections(0)[:2]))
    first, warm, ours = timed(lambda: jacking.train(pool, "pidann1"), 2)
    x = pool.data["x"].astype("f")
    theirs = peers.DANN(x.shape[1], 2)
    recipe, domain = RECIPE, pool.data["domain"]
    data = {name: pool.data[name] for name in ("x", "y", "theory", "domain")}
    data |= {"balance": domain @ (1 / domain.mean(0)) / 2}
    settings = (recipe.steps, recipe.batch_size, recipe.learning_rate)
    seconds, _ = once(lambda: peers.train(theirs, peers.DANN.loss, data, *settings, decay=recipe.weight_decay))
    fitted = (
        ours(x)[0, :, 0],
        theirs.regressor(theirs.eval().features(torch.as_tensor(x)[:, None]))[:, 0].detach().numpy(),
    )
    speed_row(
        "PIDANN, 600 steps",
        "PyTorch",
        seconds,
        first,
        warm,
        "scaled RMSE {:.3f}; PyTorch {:.3f}".format(*(np.std(one - pool.data["y"]) for one in fitted)),
    )


def genetic_selection(drive):
    from sklearn.decomposition import PCA
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline

    cases = Training.of(posture.Inputs.on_clock(drive.log("stream.csv")), nowcast=False).cases()[0]
    training, validation = selection.split(cases)
    budget = posture.BUDGETS["mlp"]

    def error(member):
        mask = pipelines.mask_of(member)
        pca = PCA(max(int(np.ceil(member[pipelines.SHARE] * mask.sum())), 1))
        network = MLPRegressor(
            hidden_layer_sizes=(int(member[pipelines.SIZE]),),
            activation=pipelines.ACTIVATIONS[int(member[pipelines.CHOICE])],
            random_state=0,
        )
        x, y = training.x[training.usual][:, mask], training.y[training.usual]
        fitted = make_pipeline(pca, network).fit(x, y)
        path = pipelines.Pipeline(np.eye(len(mask))[:, mask], fitted.predict).run_free(validation.x)
        return np.mean((path - validation.y) ** 2)

    first, warm, ours = timed(lambda: selection.select("mlp", cases, budget).history[-1], 1)
    lower, upper, kinds = selection.space("mlp", cases.x.shape[1], budget)
    options = {"kinds": kinds, "population": budget.population, "generations": budget.generations}
    with warnings.catch_warnings(action="ignore"):
        seconds, best = once(
            lambda: search.genetic_minimize(
                lambda members: list(map(error, members)), lower, upper, key=jax.random.key(0), **options
            )
        )
    speed_row(
        "genetic selection, {:,} rows, {} inputs".format(*cases.x.shape),
        "scikit-learn",
        seconds,
        first,
        warm,
        f"R² running free {ours:.2f}; scikit-learn {1 - best.f / validation.y.var():.2f}",
    )


def main():
    drive = simulate.shield(0)
    torch.manual_seed(0)
    speed_header()
    anomalies(drive)
    tail_clearance()
    pipe_jacking()
    genetic_selection(drive)
