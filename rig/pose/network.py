"""An ONNX graph on the CPU or a CUDA GPU, fed in batches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.extras import install_command
from rig.errors import InputError

DEVICES = ("auto", "cpu", "cuda")
# cuDNN plans afresh for each new shape, so a GPU is only ever shown this one.
_CUDA_BATCH = 16
# On a CPU, larger batches only push the activations out of the cache.
_CPU_BATCH = 4
_CUDA = "CUDAExecutionProvider"

Tensor = NDArray[np.float32]


class Network:
    """Takes pictures as (batch, height, width, 3), whichever layout and batch size the graph has."""

    def __init__(self, name: str, graph: bytes, device: str = "auto") -> None:
        self._session = _session(name, graph, device)
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        if device == "cuda" != self.device:
            raise InputError(
                "CUDA was asked for, but onnxruntime can't use it here. Check that `nvidia-smi` shows a GPU "
                f"and run {install_command('cuda')}, or use --device cpu."
            )
        given = self._session.get_inputs()[0]
        self._input, self._planar = given.name, given.shape[1:2] == [3]
        sides = given.shape[2:] if self._planar else given.shape[1:3]
        if len(given.shape) != 4 or not all(isinstance(side, int) for side in sides):
            raise InputError(f"{name} takes {given.shape}, not pictures of one size. See docs/models.md.")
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
            parts.append([output[:count] for output in self._session.run(None, {self._input: tensor})])
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def _session(name: str, graph: bytes, device: str) -> Any:
    import onnxruntime

    if device not in DEVICES:
        raise InputError(f"'{device}' is not a device. Use --device {', '.join(DEVICES)}.")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # A thread that spins while it waits takes its core from the video decoders.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = ["CPUExecutionProvider"]
    if device != "cpu" and _CUDA in onnxruntime.get_available_providers() and _has_cuda_driver():
        onnxruntime.preload_dlls()
        providers.insert(0, _CUDA)
    try:
        return onnxruntime.InferenceSession(graph, options, providers)
    except Exception as error:  # onnxruntime's own errors share no narrower base
        raise InputError(f"{name} can't be loaded as a network ({error}). Copy or fetch it again.") from error


def _has_cuda_driver() -> bool:
    """Without one, onnxruntime would print a page of errors before it fell back to the CPU."""
    import ctypes
    import sys

    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False
