"""A 53-64-64-1 network with the gap or the jacking force in its loss, beside PyTorch, from the same weights."""

from functools import partial

import numpy as np
import torch

from benchmarks import equations_speed
from benchmarks.equations_speed import DIAMETER, DISTANCE, RADIUS, USUAL_CASE
from benchmarks.timing import TORCH_DEVICE, speed_header, speed_row, timed
from tbmjax import learn, physics

RATE, WEIGHT = 1e-3, 0.1
# Rows, rows in a batch, and steps.
SIZES = [(500, None, 1000), (500, 200, 1000), (100_000, None, 10)]


def our_gap(*pose):
    return physics.ellipse_gap(RADIUS, DIAMETER, *pose)


def gap(x, gap_fn=our_gap):
    """The gap's departure from 45 mm, in units of 10 mm, from three of the inputs."""
    return 100 * gap_fn(0.005 * x[:, 0], 0.045 + 0.01 * x[:, 1], x[:, 2]) - 4.5


def our_force(*case):
    return physics.jacking_force(physics.JackingCase(*case), DISTANCE)


def force(x, force_fn=our_force):
    """The force's departure from 20 MN, in MN, for a case whose fields scatter by 3% with the first inputs."""
    return force_fn(*(usual * (1 + 0.03 * x[:, index]) for index, usual in enumerate(USUAL_CASE))) / 1000 - 20


LAWS = {
    "gap": (gap, partial(gap, gap_fn=partial(equations_speed.gap, torch))),
    "jacking force": (force, partial(force, force_fn=partial(equations_speed.force, torch))),
}


def torch_loss(law_fn, network, x, y):
    predicted = network(x)[:, 0]
    return torch.mean((predicted - y) ** 2) + WEIGHT * torch.mean((predicted - law_fn(x)) ** 2)


def torch_train(start, data, batch_size, steps, loss_fn):
    layers = [torch.nn.Linear(*layer.kernel.shape) for layer in start.layers]
    for layer, ours in zip(layers, start.layers, strict=True):
        layer.weight.data = torch.tensor(np.array(ours.kernel[...]).T.copy())
        layer.bias.data.zero_()
    network = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Tanh(), layers[2]).to(TORCH_DEVICE)
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    x, y = (torch.as_tensor(data[name], device=TORCH_DEVICE) for name in "xy")
    for _ in range(steps):
        rows = slice(None) if batch_size is None else torch.randperm(len(x), device=TORCH_DEVICE)[:batch_size]
        loss = loss_fn(network, x[rows], y[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return network.cpu()


def compare(law, rows, batch_size, steps):
    our_law, their_law = LAWS[law]
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 53)).astype("f")
    data = {"x": x, "y": (np.asarray(our_law(x)) + 0.1 * rng.standard_normal(rows)).astype("f")}
    start = learn.MLP([53, 64, 64, 1])
    terms = [learn.Term(learn.ValueLoss(our_law), WEIGHT)]
    options = {"physics": terms, "batch_size": batch_size, "learning_rate": RATE, "final_rate_share": 1.0}
    first, warm, trained = timed(partial(learn.train, start, learn.squared_loss, data, steps=steps, **options))

    work = f"{law}: {steps:,} steps on {rows:,} rows" + (f", batches of {batch_size}" if batch_size else "")
    plain_fn = partial(torch_loss, their_law)
    for peer, loss_fn in {"PyTorch": plain_fn, "torch.compile": torch.compile(plain_fn, dynamic=False)}.items():
        _, seconds, network = timed(partial(torch_train, start, data, batch_size, steps, loss_fn), 3)
        predictions = (trained.model(x), network(torch.from_numpy(x)).detach().numpy())
        errors = [np.sqrt(np.mean((predicted[:, 0] - data["y"]) ** 2)) for predicted in predictions]
        speed_row(work, peer, seconds, first, warm, "training RMSE {:.4f}; PyTorch {:.4f}".format(*errors))


def main():
    speed_header()
    for law in LAWS:
        for size in SIZES:
            compare(law, *size)
