"""An ONNX graph on the CPU or a CUDA GPU, fed in batches."""

import logging
import os
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.errors import InputError, RigError
from rig.pose import cuda

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")
# cuDNN plans afresh for each new shape, so a GPU is only ever shown this one.
_CUDA_BATCH = 16
# On a CPU, larger batches only push the activations out of the cache.
_CPU_BATCH = 4
CPU_LANES = 2
"""Batches that run at once on a CPU, so that some crops are cut while the network runs on others."""

Tensor = NDArray[np.float32]


class Network:
    """Takes pictures as (batch, height, width, 3), whichever layout and batch size the graph has."""

    def __init__(self, name: str, graph: bytes, device: str = "auto") -> None:
        if device not in DEVICES:
            raise InputError("unknown_device", device=device, known=list(DEVICES))
        obstacle = None
        if device != "cpu" and not (obstacle := cuda.obstacle() or self._try_cuda(name, graph)):
            return
        # Opened even when CUDA was asked for, so that a damaged file is not blamed on the GPU.
        try:
            session = _session(graph, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's own errors share no narrower base
            raise InputError("network_unloadable", name=name, cause=error) from error
        self._adopt(name, session, "cpu")
        if device == "cuda":
            raise cuda.UnusableError("cuda_unusable", obstacle=obstacle)
        if obstacle and cuda.find_card():
            _log_once(f"The GPU is not used. {obstacle}")

    def _try_cuda(self, name: str, graph: bytes) -> str | None:
        """What went wrong, if anything. It takes a run to know: cuDNN loads only at the first convolution."""
        unloaded = cuda.load_libraries()
        try:
            session = _session(graph, [cuda.PROVIDER, "CPUExecutionProvider"])
            if cuda.PROVIDER not in session.get_providers():
                return cuda.describe_failure(unloaded or "onnxruntime could not start it")
            self._adopt(name, session, "cuda")
            width, height = self.size
            sides = (3, height, width) if self._planar else (height, width, 3)
            session.run(None, {self._input: np.zeros((self._batch, *sides), np.float32)})
        except Exception as error:  # noqa: BLE001 - as above
            return cuda.describe_failure(unloaded or str(error))
        return None

    def _adopt(self, name: str, session: Any, device: str) -> None:
        self._session, self.device = session, device
        given = session.get_inputs()[0]
        self._input, self._planar = given.name, given.shape[1:2] == [3]
        sides = given.shape[2:] if self._planar else given.shape[1:3]
        if len(given.shape) != 4 or not all(isinstance(side, int) for side in sides):
            raise InputError("network_input_unusable", name=name, shape=given.shape)
        self.size: tuple[int, int] = (sides[1], sides[0])
        free = not isinstance(given.shape[0], int)
        self._batch: int = (_CUDA_BATCH if self.device == "cuda" else _CPU_BATCH) if free else given.shape[0]
        self._padded = self.device == "cuda" or not free

    def __call__(self, pictures: Tensor, singly: bool = False) -> list[Tensor]:
        """Each output, with the batch as its first axis. `singly` is for a caller that has only ever one."""
        parts = []
        for start in range(0, len(pictures), self._batch):
            batch = pictures[start : start + self._batch]
            count = len(batch)
            if self._padded and count < self._batch and not singly:
                batch = np.concatenate([batch, np.zeros((self._batch - count, *batch.shape[1:]), np.float32)])
            tensor = np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if self._planar else batch)
            parts.append([output[:count] for output in self._run(tensor)])
        return (
            parts[0] if len(parts) == 1 else [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]
        )

    def _run(self, tensor: Tensor) -> list[Tensor]:
        try:
            return list(self._session.run(None, {self._input: tensor}))
        except Exception as error:
            if self.device != "cuda":
                raise
            raise RigError("gpu_failed", cause=cuda.abridged(str(error))) from error


def _session(graph: bytes, providers: list[str]) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Its errors are raised as well as logged.
    options.log_severity_level = 4
    # The lanes share the cores. With more threads than cores, a run costs a quarter more.
    options.intra_op_num_threads = max(1, (os.cpu_count() or 1) // CPU_LANES)
    # A thread that spins while it waits takes its core from the video decoders.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Left to itself, onnxruntime moves to the CPU when CUDA fails, on opening or in any later run.
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
    session.disable_fallback()  # older releases ignore the keyword
    return session


@cache
def _log_once(message: str) -> None:
    log.info(message)
