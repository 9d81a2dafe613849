"""Finding a pose model's weights: by name from Hugging Face, in a folder, or in another package."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoint
from pathlib import Path

from capture.errors import CaptureError
from capture.plugins import describe, find_plugin, load_plugin, plugin_names
from rig.errors import InputError, RigError
from rig.pose.model import PoseModel
from rig.store.hub import FetchError, cached, fetched

DEFAULT_MODEL = "rtmpose"
COLOURED_JOINTS = "coloured-joints"
PLUGINS = "surround_rig.pose_models"
"""The entry points by which other packages add a model. Each takes a device and returns a `PoseModel`."""

_SDK = "rtmposev1/onnx_sdk/"
_YOLOX_M = "Tau-J/RTMPose", _SDK + "yolox_m_8xb8-300e_humanart-c2c7a14a.zip"
_YOLOX_TINY = "Tau-J/RTMPose", _SDK + "yolox_tiny_8xb8-300e_humanart-6f3252f9.zip"


def _halpe(size: str, tag: str) -> tuple[str, str]:
    return "Tau-J/RTMPose", f"{_SDK}rtmpose-{size}_simcc-body7_pt-body7-halpe26_700e-{tag}.zip"


# A detector, then a pose network: each a repository and a file in it.
PUBLISHED = {
    "rtmpose": (_YOLOX_M, _halpe("m", "256x192-4d3e73dd_20230605")),
    "rtmpose-s": (_YOLOX_TINY, _halpe("s", "256x192-7f134165_20230605")),
    "rtmpose-x": (_YOLOX_M, _halpe("x", "384x288-7fb6e239_20230606")),
    "blazepose": (
        ("opencv/person_detection_mediapipe", "person_detection_mediapipe_2023mar.onnx"),
        ("opencv/pose_estimation_mediapipe", "pose_estimation_mediapipe_2023mar.onnx"),
    ),
}


@dataclass(frozen=True)
class Weights:
    name: str
    files: tuple[Path, ...] = ()
    plugin: EntryPoint | None = None
    """Another package's model, which finds its own files."""

    @cached_property
    def digest(self) -> str:
        """Of the files' content, so the same wherever they lie. For a plugin, of its release."""
        if self.plugin:
            return (
                "sha256:"
                + hashlib.sha256(f"{describe(self.plugin)} {self.plugin.value}".encode()).hexdigest()
            )
        each = sorted(hashlib.sha256(path.read_bytes()).digest() for path in self.files)
        return "sha256:" + hashlib.sha256(b"".join(each)).hexdigest()

    def load(self, device: str = "auto") -> PoseModel:
        from rig.pose.blazepose import BlazePose
        from rig.pose.coloured import ColouredJoints
        from rig.pose.network import Network
        from rig.pose.rtmpose import RTMPose

        if self.plugin:
            return _from_plugin(self.plugin, device)
        if not self.files:
            return ColouredJoints()
        networks = [Network(str(path), _graph(path), device) for path in self.files]
        # The graphs say what they are: only RTMPose's input is not square, and BlazePose's are 224 and 256.
        first, second = sorted(
            networks, key=lambda network: (network.size[0] != network.size[1], network.size)
        )
        if first.size[0] == first.size[1] and second.size[0] < second.size[1]:
            return RTMPose(first, second)
        if (first.size, second.size) == ((224, 224), (256, 256)):
            return BlazePose(first, second)
        raise InputError("weights_unknown", name=self.name)


def find_weights(model: str | Path) -> Weights:
    """A published model's files, fetched on first use, the two in a folder, or another package's model."""
    name = str(model).casefold()
    if name == COLOURED_JOINTS:
        return Weights(name)
    if Path(model).is_dir():
        return _in_folder(Path(model))
    if name in PUBLISHED:
        return Weights(name, _published_files(name))
    try:
        plugin = find_plugin(PLUGINS, name)
    except CaptureError as error:
        raise InputError(error) from error
    if plugin is None:
        names = ", ".join(dict.fromkeys([*PUBLISHED, COLOURED_JOINTS, *plugin_names(PLUGINS)]))
        raise InputError("unknown_pose_model", model=model, known=names)
    return Weights(name, plugin=plugin)


def _from_plugin(plugin: EntryPoint, device: str) -> PoseModel:
    try:
        model = load_plugin(plugin)(device)
    except CaptureError as error:
        raise RigError(error) from error
    except RigError:
        raise
    except Exception as error:  # Another package may raise anything.
        raise RigError(
            "plugin_model_failed", plugin=describe(plugin), kind=type(error).__name__, cause=error
        ) from error
    if not isinstance(model, PoseModel):
        raise RigError("plugin_gave_no_model", plugin=describe(plugin))
    return model


def _in_folder(folder: Path) -> Weights:
    visible = [path for path in sorted(folder.rglob("*")) if not path.name.startswith(".")]
    graphs, zips = ([path for path in visible if path.suffix.lower() == end] for end in (".onnx", ".zip"))
    files = next((files for files in (graphs, zips, graphs + zips) if len(files) == 2), None)
    if files is None:
        raise InputError("weights_folder_unusable", folder=folder, graphs=len(graphs), zips=len(zips))
    return Weights(folder.resolve().name, tuple(files))


def needs_fetching(model: str | Path) -> bool:
    files = () if Path(model).is_dir() else PUBLISHED.get(str(model).casefold(), ())
    return not all(cached(*file) for file in files)


def _published_files(name: str) -> tuple[Path, ...]:
    try:
        return tuple(fetched(*file) for file in PUBLISHED[name])
    except FetchError as error:
        links = "".join(
            f"\n  https://huggingface.co/{repo}/resolve/main/{path}" for repo, path in PUBLISHED[name]
        )
        raise RigError("weights_not_fetched", name=name, cause=error, links=links) from error


def _graph(path: Path) -> bytes:
    if path.suffix.lower() != ".zip":
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(next(name for name in archive.namelist() if name.endswith("end2end.onnx")))
    except (zipfile.BadZipFile, zlib.error, EOFError, StopIteration) as error:
        raise InputError("weights_damaged", path=path) from error
