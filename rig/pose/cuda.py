"""Whether this machine's NVIDIA card and driver can run the installed onnxruntime, and if not, why."""

import ctypes
import io
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache

from capture.extras import install_command
from rig.errors import InputError

PROVIDER = "CUDAExecutionProvider"

# By the CUDA that the wheel was built with: NVIDIA's least driver, and the oldest card that it has code for.
_OLDEST = {
    12: (525, (6, 0), "GeForce GTX 10"),
    13: (580, (7, 5), "GeForce GTX 16 or RTX 20"),
}
_FOR_CUDA_12 = '`pip install "onnxruntime-gpu[cuda,cudnn]<1.27"`'
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute, in cuda.h


class UnusableError(InputError):
    """CUDA was asked for, and can't be used. The field `obstacle` says why."""


@dataclass(frozen=True)
class Card:
    name: str
    capability: tuple[int, int]
    driver_cuda: int
    """The newest major version of CUDA that the driver runs."""

    def __str__(self) -> str:
        major, minor = self.capability
        return f"{self.name} (compute capability {major}.{minor}, driver for CUDA {self.driver_cuda})"


@cache
def find_card() -> Card | None:
    """The first one, which is the one that onnxruntime takes."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, version, major, minor = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    failed = (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    )
    if failed:
        return None
    return Card(name.value.decode(errors="replace"), (major.value, minor.value), version.value // 1000)


def needs() -> str:
    """What the installed onnxruntime asks of a machine."""
    import onnxruntime

    build, built_for = f"onnxruntime {onnxruntime.__version__}", _built_for()
    if not built_for:
        return f"This build of {build} has no CUDA; onnxruntime-gpu has, for Linux and Windows on x86-64."
    if built_for not in _OLDEST:
        return f"For a GPU, {build} needs an NVIDIA driver and card for CUDA {built_for}."
    driver, (major, minor), series = _OLDEST[built_for]
    return (
        f"For a GPU, {build} (CUDA {built_for}) needs NVIDIA driver {driver} or later, and a card of "
        f"compute capability {major}.{minor} or more: {series} series, or later."
    )


def obstacle() -> str | None:
    """What rules CUDA out before it is tried, with the next step."""
    card, built_for = find_card(), _built_for()
    if not built_for:
        return needs()
    if card is None:
        return f"No NVIDIA card answers; `nvidia-smi` should list one. {needs()}"
    old_card = built_for in _OLDEST and card.capability < _OLDEST[built_for][1]
    if not old_card and card.driver_cuda >= built_for:
        return None
    steps = [] if old_card else ["update the driver"]
    if card.driver_cuda >= 12 and card.capability >= _OLDEST[12][1]:
        steps.append(f"take the build for CUDA 12: {_FOR_CUDA_12}")
    mend = f" To use it, {', or '.join(steps)}." if steps else ""
    return f"{card} {'is too old' if old_card else 'has too old a driver'}. {needs()}{mend}"


@cache
def load_libraries() -> str:
    """Load those of the extra `cuda`, or else the system's. Returns what onnxruntime says that it lacks."""
    import onnxruntime

    # It would log a page of errors that come down to one missing library.
    onnxruntime.set_default_logger_severity(4)
    with redirect_stdout(io.StringIO()) as printed:
        onnxruntime.preload_dlls()
    return next((line for line in printed.getvalue().splitlines() if line.startswith("Failed")), "")


def describe_failure(cause: str) -> str:
    """For a card and driver that are new enough, and still did not run a network."""
    return (
        f"CUDA does not work on {find_card()}: {abridged(cause)}. If a library is missing, "
        f"run {install_command('cuda')}; if memory is, close other programs that use the GPU."
    )


def abridged(error: str) -> str:
    """onnxruntime's errors run to a screen of C++ signatures, with the cause at either end."""
    line = " ".join(error.split()).rstrip(".")
    return line if len(line) <= 500 else f"{line[:150]} ... {line[-350:]}"


def _built_for() -> int | None:
    """The major version of CUDA, from the wheel's own build information."""
    import onnxruntime

    if PROVIDER not in onnxruntime.get_available_providers():
        return None
    return int((onnxruntime.cuda_version or "12").split(".")[0])
