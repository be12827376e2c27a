"""The compact autoencoder and the paper's, which differ in how they read and draw intensities."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor, nn

from ramangraph.ml.training import Weights
from ramangraph.ml.vae.grid import Batch, sample
from ramangraph.ml.vae.subspace import Subspace
from ramangraph.spectra.arrays import Floats


class Autoencoder(nn.Module, ABC):
    """Intensities and axis meet in the dense block. The last dimensions of the latent rebuild the axis."""

    LATENT: int
    AXIS_LATENT: int
    HEAD_DEPTH: int
    BATCH: int
    RATE: float
    mean: Tensor  # The decoder draws a spectrum's difference from the training mean,
    spread: Tensor  # in units of the usual difference.

    def __init__(self, dense: nn.Module, decoder: nn.Module, points: int) -> None:
        super().__init__()
        self.dense = dense
        self.decoder = decoder
        self.axis_decoder = _layers(self.AXIS_LATENT, 32, 2)
        self.register_buffer("mean", torch.empty(points))
        self.register_buffer("spread", torch.empty(()))

    @staticmethod
    @abstractmethod
    def points_for(axis: Floats) -> int:
        """The length of the grid."""

    @staticmethod
    @abstractmethod
    def steps_for(rows: int) -> int:
        """The default number of training batches."""

    @abstractmethod
    def read(self, batch: Batch, axis: Tensor) -> Tensor:
        """The input of the dense block."""

    def encode(self, batch: Batch, reach: Tensor) -> tuple[Tensor, Tensor]:
        """The means and log variances of the whole latent."""
        mean, log_variance = self.dense(self.read(batch, 2 * reach - reach.new_tensor([0, 2]))).chunk(2, 1)
        return mean, (log_variance - 3).clamp(max=5)  # a narrow start, or the decoder learns to ignore it

    def decode(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Intensities in this network's frame, and the ends of their range."""
        return self.decoder(latent[:, : self.LATENT]), self.axis_decoder(latent[:, self.LATENT :])

    def denoised(self, shown: Batch) -> Batch:
        drawn, _ = self.decode(self.encode(shown, shown.reach)[0])
        return Batch(self.unframed(drawn, shown) * self.spread + self.mean, shown.ends)

    def framed(self, values: Tensor, shown: Batch) -> Tensor:
        """Values on the grid, as the decoder draws them when the encoder has read `shown`."""
        return values

    def unframed(self, values: Tensor, shown: Batch) -> Tensor:
        return values


class Compact(Autoencoder):
    """Reads subspace scores and draws the whole grid, so a wavenumber always has the same weights."""

    LATENT, AXIS_LATENT, HEAD_DEPTH, BATCH, RATE = 32, 2, 2, 128, 3e-3

    def __init__(self, subspace: Weights) -> None:
        shapes, points = subspace["shapes"].shape
        dense = _Shortcut(shapes + 3, 128, 2 * (self.LATENT + self.AXIS_LATENT))
        super().__init__(dense, _Shortcut(self.LATENT, 128, points), points)
        self._subspace = subspace

    @cached_property
    def subspace(self) -> Subspace:
        return Subspace(self._subspace)

    @staticmethod
    def points_for(axis: Floats) -> int:
        one_every_3 = min(max(int(axis[-1] - axis[0]) // 3, 256), 1024)
        return min(len(axis), one_every_3)

    @staticmethod
    def steps_for(rows: int) -> int:
        return min(max(int(24 * rows**0.5), 200), 1200)

    def read(self, batch: Batch, axis: Tensor) -> Tensor:
        return torch.cat([self.subspace.scores(batch), axis], 1)


class Paper(Autoencoder):
    """Convolutions over a spectrum's own range, stretched to a fixed length."""

    LATENT, AXIS_LATENT, HEAD_DEPTH, BATCH, RATE = 100, 10, 5, 32, 1e-4
    POINTS = 2048

    def __init__(self) -> None:
        quarter = self.POINTS // 4
        decoder = nn.Sequential(
            _layers(self.LATENT, 512, 512, 16 * quarter),
            nn.Unflatten(1, (16, quarter)),
            *(_Doubling(), _Residual(16, 64, 2, 3)),
            *(_Doubling(), _Residual(64, 32, 3, 3)),
            nn.Conv1d(32, 1, 1),
            nn.Flatten(),
        )
        features = 128 * self.POINTS // 8
        dense = _layers(features + 32, 512, 512, 512, 512, 2 * (self.LATENT + self.AXIS_LATENT))
        super().__init__(dense, decoder, self.POINTS)
        self.axis_encoder = _layers(2, 32, 32)
        self.convolutions = nn.Sequential(
            *(_Residual(1, 32, 6, 5), nn.AvgPool1d(2)),
            *(_Residual(32, 64, 6, 3), nn.AvgPool1d(2)),
            *(_Residual(64, 128, 4, 3), nn.AvgPool1d(2)),
            nn.Flatten(),
            nn.BatchNorm1d(features),  # spectra differ by far less than they share
        )

    @staticmethod
    def points_for(axis: Floats) -> int:
        return Paper.POINTS

    @staticmethod
    def steps_for(rows: int) -> int:
        return min(100 * 5 * rows // Paper.BATCH, 30_000)  # 100 epochs, each of five copies

    def read(self, batch: Batch, axis: Tensor) -> Tensor:
        stretched = self.framed(batch.standardised(), batch)
        return torch.cat([self.convolutions(stretched[:, None]), self.axis_encoder(axis)], 1)

    def framed(self, values: Tensor, shown: Batch) -> Tensor:
        return sample(values, shown.ends[:, :1] + shown.reach.diff() * shown.places)

    def unframed(self, values: Tensor, shown: Batch) -> Tensor:
        return sample(values, (shown.places - shown.ends[:, :1]) / shown.reach.diff())


def _layers(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.GELU())]
    return nn.Sequential(*layers[:-1])


class _Shortcut(nn.Module):
    """A hidden layer beside a linear map, which learns most of a spectrum in few steps."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.hidden = _layers(inputs, hidden, outputs)
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        return torch.add(self.hidden(values), self.linear(values))


class _Residual(nn.Module):
    def __init__(self, inputs: int, filters: int, depth: int, kernel: int) -> None:
        super().__init__()
        self.skip = nn.Conv1d(inputs, filters, 1)
        self.body = nn.Sequential()
        for channels in [inputs, *[filters] * (depth - 1)]:
            self.body.extend([nn.Conv1d(channels, filters, kernel, padding=kernel // 2), nn.LeakyReLU()])

    def forward(self, values: Tensor) -> Tensor:
        return torch.add(self.body(values), self.skip(values))


class _Doubling(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return torch.stack([values, values], -1).flatten(-2)  # nn.Upsample is not repeatable on a GPU
