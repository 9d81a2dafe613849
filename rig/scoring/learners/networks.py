"""Train a network in PyTorch, keep it as ONNX, and predict through onnxruntime, which every install has."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rig.scoring.inputs import Inputs
from rig.scoring.learners import Damaged, Lesson, Parameters
from triangulate import Floats

if TYPE_CHECKING:
    from torch.nn import Module

EPOCHS = {"stnn": 500, "stgcn": 1000}
BATCH = 10
LEARNING_RATE = 1e-4


@dataclass(frozen=True)
class NetworkLearner:
    name: str
    epochs: int
    on_epoch: Callable[[int, int], None] | None = None

    def fit(self, lesson: Lesson) -> Parameters:
        steps = lesson.inputs.steps
        # The floor keeps a coordinate that hardly moves from being blown up into noise.
        scaling = {"centre": steps.mean(axis=(0, 1)), "spread": steps.std(axis=(0, 1)) + 0.01}
        scaled = _scaled(scaling, steps)
        return {**scaling, "network_onnx": export(self.train(scaled, lesson), scaled[:1])}

    def train(self, steps: NDArray[np.float32], lesson: Lesson) -> "Module":
        import torch

        from rig.scoring.learners.architectures import Stgcn, Stnn

        device = "cuda" if has_gpu() else "cpu"
        torch.manual_seed(lesson.seed)
        build = Stnn if self.name == "stnn" else Stgcn
        network = build(lesson.inputs.joints, steps.shape[-1], float(lesson.scores.mean())).to(device)
        optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, fused=True)
        inputs, scores = (torch.tensor(x, dtype=torch.float32, device=device) for x in (steps, lesson.scores))
        for epoch in range(self.epochs):
            for batch in torch.split(torch.randperm(len(inputs)), BATCH):
                optimiser.zero_grad()
                torch.autograd.backward(network.loss(network(inputs[batch]), scores[batch]))
                optimiser.step()
            if self.on_epoch:
                self.on_epoch(epoch + 1, self.epochs)
        return network.cpu().eval()

    def predict(self, parameters: Parameters, inputs: Inputs) -> Floats:
        import onnxruntime
        from onnxruntime.capi import onnxruntime_pybind11_state as errors

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            session = onnxruntime.InferenceSession(
                parameters["network_onnx"].tobytes(), options, ["CPUExecutionProvider"]
            )
        except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.InvalidProtobuf) as error:
            raise Damaged("model_network_unreadable") from error
        steps = _scaled(parameters, inputs.steps)
        return np.array([session.run(None, {"steps": one[None]})[0][0] for one in steps], dtype=float)


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def export(network: "Module", example: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The network as ONNX, for one repetition at a time."""
    import torch

    stream = io.BytesIO()
    # Tracing keeps each LSTM as one operator; it warns of shapes that are constant here.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.from_numpy(example),), stream, input_names=["steps"], dynamo=False)  # type: ignore[arg-type]
    return np.frombuffer(stream.getvalue(), np.uint8)


def _scaled(parameters: Parameters, steps: Floats) -> NDArray[np.float32]:
    return np.asarray((steps - parameters["centre"]) / parameters["spread"], dtype=np.float32)
