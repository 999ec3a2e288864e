"""The papers' networks in PyTorch, layer for layer, with fused Adam."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from tbmjax.anomaly.paper import networks as anomaly
from tbmjax.anomaly.paper import rolling
from tbmjax.clearance import paper as clearance
from tbmjax.jacking.paper import networks as jacking


def mlp(*sizes):
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def xavier(network):
    """With the clearance paper's initial weights, in place of PyTorch's smaller ones."""
    for layer in network[::2]:
        nn.init.xavier_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    return network


def train(model, loss_fn, data, steps, batch, rate, optimizer=None, decay=0.0):
    data = {name: torch.as_tensor(np.ascontiguousarray(column, "f")) for name, column in data.items()}
    optimizer = optimizer or torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)
    for rows in torch.randint(len(data["x"]), (steps, batch)):
        loss = loss_fn(model, {name: column[rows] for name, column in data.items()})
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return optimizer


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = (
            mlp(*anomaly.LAYERS, 2 * anomaly.LATENTS),
            mlp(anomaly.LATENTS, *anomaly.LAYERS[::-1]),
        )

    def forward(self, x):
        return self.encoder(x)[..., : anomaly.LATENTS]

    def loss(self, batch):
        mean, log_variance = self.encoder(batch["x"]).chunk(2, 1)
        error = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean)) - batch["x"]
        return ((error**2).sum() + (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2) / len(mean)


class LSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.output = (
            nn.LSTM(anomaly.LATENTS, anomaly.UNITS, batch_first=True),
            nn.Linear(anomaly.UNITS, anomaly.LATENTS),
        )

    def forward(self, x):
        return self.output(self.cell(x)[0])

    def loss(self, batch):
        return ((self(batch["x"][:, :-1]) - batch["x"][:, 1:]) ** 2).mean()


class Rolling:
    """In place of `anomaly.rolling.Rolling`."""

    def __init__(self):
        self.vae, self.lstm, self.optimizers = VAE(), LSTM(), [None, None]

    def train(self, normal):
        config = rolling.CONFIG
        windows = np.lib.stride_tricks.sliding_window_view(normal, anomaly.WINDOW).copy()
        self.optimizers[0] = train(
            self.vae,
            VAE.loss,
            {"x": windows},
            config.vae_steps,
            config.batch_size,
            config.learning_rate,
            self.optimizers[0],
        )
        embedded = self.vae(torch.as_tensor(windows)).detach().numpy()
        x = embedded[
            np.arange(len(normal) - rolling.SPAN + 1)[:, None] + anomaly.WINDOW * np.arange(anomaly.EMBEDDINGS)
        ]
        self.optimizers[1] = train(
            self.lstm,
            LSTM.loss,
            {"x": x},
            config.lstm_steps,
            config.batch_size,
            config.learning_rate,
            self.optimizers[1],
        )

    @torch.no_grad()
    def errors(self, windows):
        windows = torch.as_tensor(windows)
        return ((self.vae.decoder(self.lstm(self.vae(windows[:, :-1]))[:, -1]) - windows[:, -1]) ** 2).mean(1).numpy()


class Online(clearance.Online):
    """The same protocol, with one PyTorch network for each gap."""

    def _train(self, start, rows, tuning):
        def loss(model, batch):
            predicted = model(batch["x"])[:, 0]
            physics = ((predicted - batch["theory"]) ** 2).mean()
            return ((predicted - batch["y"]) ** 2).mean() + self.weight / (1 - self.weight) * physics

        table = self.table
        x = self.x_scaler(table.x.to_numpy()[:rows])
        y = self.y_scaler(table.y[:rows])
        theory = self.y_scaler(table.theory[:rows])
        inputs = int(table.seen_by(0).sum())
        networks = start or [xavier(mlp(inputs, tuning.first, tuning.second, 1)) for _ in table.names]
        steps = self.protocol.update_steps if start else tuning.steps
        rate = clearance.LEARNING_RATE * (self.protocol.update_rate if start else 1.0)
        for gauge, network in enumerate(networks):
            data = {"x": x[:, table.seen_by(gauge)], "y": y[:, gauge], "theory": theory[:, gauge]}
            train(network, loss, data, steps, clearance.BATCH, rate)
        return networks, np.zeros((len(networks), 0))

    @torch.no_grad()
    def gaps(self, rows, networks=None):
        x = self.x_scaler(self.table.x.to_numpy()[rows]).astype("f")
        each = enumerate(networks or self.networks)
        gaps = [network(torch.as_tensor(x[:, self.table.seen_by(gauge)])) for gauge, network in each]
        return self.y_scaler.undo(torch.cat(gaps, 1).numpy())


class DANN(nn.Module):
    def __init__(self, inputs, domains):
        super().__init__()
        channels, width = jacking.CHANNELS, jacking.WIDTH

        def convolutions(first, others):
            return (
                nn.Conv1d(first, others, 3, padding=1),
                nn.ReLU(),
                nn.Conv1d(others, others, 3, padding=1),
                nn.ReLU(),
                nn.Flatten(),
            )

        self.features = nn.Sequential(
            *convolutions(1, channels), nn.Linear(inputs * channels, width), nn.ReLU(), nn.Dropout(jacking.DROPOUT)
        )
        self.regressor = mlp(width, width, width, width, 1)
        self.critic = nn.Sequential(
            *convolutions(width // 4, width // 2), nn.Dropout(jacking.DROPOUT), mlp(2 * width, width, domains)
        )

    def loss(self, batch):
        features = self.features(batch["x"][:, None])
        predicted, reversed_ = self.regressor(features)[:, 0], features.detach() - 0.3 * (features - features.detach())
        confusion = nn.functional.cross_entropy(
            self.critic(reversed_.reshape(len(features), -1, 4)), batch["domain"], reduction="none"
        )
        return (
            ((predicted - batch["y"]) ** 2).mean()
            + 0.01 * ((predicted - batch["theory"]) ** 2).mean()
            + (batch["balance"] * confusion).mean()
        )
