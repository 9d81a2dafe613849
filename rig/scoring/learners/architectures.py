"""STNN and ST-GCN in PyTorch. Each maps (repetition, step, joint, coordinate) to (repetition,)."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rig.anatomy.parts import body_parts, neighbours

DROPOUT = 0.25


def initialise(network: "Stnn | Stgcn", output_bias: float) -> None:
    """Start as Keras does, in which both were published. From PyTorch's start they learn far slower."""
    for name, weights in network.named_parameters():
        if "weight_hh" in name:
            nn.init.orthogonal_(weights)
        elif weights.dim() > 1:
            nn.init.xavier_uniform_(weights)
        else:
            nn.init.zeros_(weights)
            if "bias_ih" in name:
                nn.init.ones_(weights.data.view(4, -1)[1])  # The forget gate.
    # Starting at the training mean spends no epochs on finding it.
    nn.init.constant_(network.recurrent.output.bias, output_bias)


class Recurrent(nn.Module):
    """The end of both networks: LSTMs of 80, 40, 40 and 80, and one output from the last step."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        sizes = (width, 80, 40, 40, 80)
        self.layers = nn.ModuleList(nn.LSTM(a, b, batch_first=True) for a, b in pairwise(sizes))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(sizes[-1], 1)

    def forward(self, series: Tensor) -> Tensor:
        for layer in self.layers:
            series = self.dropout(layer(series)[0])
        scores: Tensor = self.output(series[:, -1])[:, 0]
        return scores


class Branches(nn.Module):
    """Three pairs of convolutions along time, side by side."""

    def __init__(self, width: int, strides: tuple[int, int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(width, 64, first, strides[0], first // 2),
                nn.ReLU(),
                nn.Dropout(DROPOUT),
                nn.Conv1d(64, 64, second, strides[1], second // 2),
                nn.ReLU(),
            )
            for first, second in ((5, 3), (9, 5), (15, 7))
        )

    def forward(self, series: Tensor) -> Tensor:
        return torch.cat([branch(series) for branch in self.branches], dim=1)


class Pyramid(nn.Module):
    """One body part at every step, and every second, fourth and eighth; all end 26 steps long."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(Branches(width, strides) for strides in ((2, 2), (2, 1), (1, 1), (1, 1)))

    def forward(self, series: Tensor) -> Tensor:
        *finer, coarsest = (scale(series[:, :, :: 2**level]) for level, scale in enumerate(self.scales))
        return torch.cat([*finer, functional.interpolate(coarsest, scale_factor=2.0)], dim=1)


class Stnn(nn.Module):
    """Liao, Vakanski and Xian 2020."""

    def __init__(self, joints: tuple[str, ...], coordinates: int, mean_score: float) -> None:
        super().__init__()
        self.parts = body_parts(joints)
        self.pyramids = nn.ModuleList(Pyramid(len(part) * coordinates) for part in self.parts)
        self.recurrent = Recurrent(len(self.parts) * 4 * 3 * 64, 0.0)
        initialise(self, float(torch.logit(torch.tensor(mean_score), eps=0.01)))

    def forward(self, steps: Tensor) -> Tensor:
        parts = [
            pyramid(steps[:, :, part].flatten(2).transpose(1, 2))
            for part, pyramid in zip(self.parts, self.pyramids, strict=True)
        ]
        return torch.sigmoid(self.recurrent(torch.cat(parts, dim=1).transpose(1, 2)))

    @staticmethod
    def loss(predicted: Tensor, scores: Tensor) -> Tensor:
        return functional.binary_cross_entropy(predicted, scores)


class GraphAttention(nn.Module):
    """Mix each joint with its neighbours, by weights that change through time."""

    barred: Tensor

    def __init__(self, width: int, linked: Tensor) -> None:
        super().__init__()
        self.embed = nn.Linear(width, 64)
        # A ConvLSTM whose kernel is 1 × 1 is one LSTM that runs along each joint.
        self.attend = nn.LSTM(64, len(linked), batch_first=True)
        self.register_buffer("barred", torch.where(linked, 0.0, -1e9))

    def forward(self, nodes: Tensor) -> Tensor:
        """(repetition, joint, step, channel), in and out."""
        nodes = functional.relu(self.embed(nodes))
        joints, steps = nodes.shape[1:3]
        logits = self.attend(nodes.flatten(0, 1))[0].reshape(-1, joints, steps, joints).transpose(1, 2)
        weights = torch.softmax(functional.leaky_relu(logits, 0.2) + self.barred, dim=-1)
        return (weights @ nodes.transpose(1, 2)).transpose(1, 2)


class AlongTime(nn.Module):
    def __init__(self, width: int, filters: int, kernel: int) -> None:
        super().__init__()
        self.convolve = nn.Conv2d(width, filters, (1, kernel), padding=(0, kernel // 2))

    def forward(self, nodes: Tensor) -> Tensor:
        convolved = functional.relu(self.convolve(nodes.permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
        # An even kernel makes one step too many.
        return convolved[:, :, : nodes.shape[2]]


class GraphBlock(nn.Module):
    def __init__(self, width: int, hops: list[Tensor]) -> None:
        super().__init__()
        self.before = AlongTime(width, 64, 9)
        self.graphs = nn.ModuleList(GraphAttention(width + 64, linked) for linked in hops)
        self.after = nn.ModuleList(
            AlongTime(size, 16, kernel) for size, kernel in ((128, 9), (16, 15), (16, 20))
        )
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, nodes: Tensor) -> Tensor:
        nodes = torch.cat([nodes, self.before(nodes)], dim=-1)
        nodes = torch.cat([graph(nodes) for graph in self.graphs], dim=-1)
        outputs = []
        for layer in self.after:
            nodes = self.dropout(layer(nodes))
            outputs.append(nodes)
        return torch.cat(outputs, dim=-1)


class Stgcn(nn.Module):
    """Deb et al. 2022."""

    def __init__(self, joints: tuple[str, ...], coordinates: int, mean_score: float) -> None:
        super().__init__()
        linked = neighbours(joints)
        hops = [torch.from_numpy(np.linalg.matrix_power(linked, power)) for power in (1, 2)]
        self.blocks = nn.ModuleList(GraphBlock(width, hops) for width in (coordinates, 48, 48))
        self.recurrent = Recurrent(48 * len(joints), DROPOUT)
        initialise(self, mean_score)

    def forward(self, steps: Tensor) -> Tensor:
        first, *others = self.blocks
        nodes = first(steps.transpose(1, 2))
        for block in others:
            nodes = nodes + block(nodes)
        scores: Tensor = self.recurrent(nodes.transpose(1, 2).flatten(2))
        return scores

    @staticmethod
    def loss(predicted: Tensor, scores: Tensor) -> Tensor:
        return functional.huber_loss(predicted, scores, delta=0.1)
