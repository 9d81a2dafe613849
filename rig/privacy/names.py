"""One trial's names as an export has them: its labels, cameras, points, skeleton, mends and corrections."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec

from rig.analyses.movements import MOVEMENT_NAMES, movement_named, task_of
from rig.analyses.repetitions.exercise import Exercise, Signal
from rig.anatomy.own_angles import BACKWARDS, kind_and_points
from rig.model.corrections import Correction, Timeline
from rig.model.labels import FACTORS, folded
from rig.model.mends import Mend
from rig.model.skeleton import SkeletonFile
from rig.privacy.codes import Codebook
from rig.privacy.vocabulary import is_point_label
from triangulate import Rig

_Value = TypeVar("_Value")

_WORDED_LABELS = ("side", "side_confirmed", "effort")
"""These and a study's factors go, with their unknown words coded. Others, such as a comment, stay behind."""


def coded_labels(labels: Mapping[str, str], codes: Codebook) -> dict[str, str]:
    coded = {"subject": codes.subject(labels["subject"])} if labels.get("subject", "").strip() else {}
    coded |= {"movement": _movement(labels["movement"], codes)} if labels.get("movement") else {}
    coded |= {name: codes.text(labels[name]) for name in _WORDED_LABELS if labels.get(name)}
    coded |= {name: _factor(labels[name], codes) for name in FACTORS if labels.get(name)}
    return coded | {name: text for name, text in labels.items() if name.casefold() in codes.kept}


def _factor(label: str, codes: Codebook) -> str:
    """A study takes `AFO` and `afo` for one condition, so they get one code."""
    return label if codes.passes(label, codes.names) else codes.label(folded(label))


def _movement(label: str, codes: Codebook) -> str:
    """It must choose the same analyses, and be told from the same other labels as before.

    A sheet overlooks the number in `walk 1.2` and a study does not, so that gets a code which is a number.
    """
    if folded(label).replace(" ", "-") in MOVEMENT_NAMES or codes.passes(label, codes.names):
        return label
    whole = folded(label).removesuffix(".toml")

    def unless_overlooked(number: re.Match[str]) -> str:
        without = f"{whole[: number.start()]} {whole[number.end() :]}"
        return " " if task_of({"movement": without}) == task_of({"movement": whole}) else number[0]

    words = re.sub(r"\d+", unless_overlooked, whole)
    if words == whole:
        coded = codes.label(whole)
    else:
        coded = f"{codes.label(folded(words.strip(' _-./:')))} {codes.number(whole)}".strip()
    known = movement_named(label)
    return f"{known.name} {coded}" if known and known != movement_named(coded) else coded


@dataclass(frozen=True, eq=False)
class Renaming:
    codes: Codebook
    cameras: Mapping[str, str]
    """A camera may be named after a machine, a serial number or a patient's file, so each gets a number."""
    recordings: Mapping[str, str]
    """Each is called as its camera is."""
    joints: Mapping[str, str]

    @classmethod
    def of(cls, codes: Codebook, pairs: Mapping[str, str], joints: Sequence[str]) -> "Renaming":
        """`pairs` gives each recording's camera. The new names sort in that order, which the clocks need."""
        cameras = {camera: f"cam{n:0{len(str(len(pairs)))}}" for n, camera in enumerate(pairs.values(), 1)}
        recordings = {recording: cameras[camera] for recording, camera in pairs.items()}
        return cls(codes, cameras, recordings, _joint_names(joints, codes))

    def camera(self, name: str) -> str:
        return self.cameras.get(name) or self.codes.code("text", name)

    def rig(self, rig: Rig) -> Rig:
        return replace(rig, cameras=tuple(replace(camera, name=self.camera(camera.name)) for camera in rig))

    def by_camera(self, values: Mapping[str, _Value]) -> dict[str, _Value]:
        return {self.camera(name): value for name, value in values.items()}

    def by_recording(self, values: Mapping[str, _Value]) -> dict[str, _Value]:
        return {self.recordings.get(name) or self.codes.text(name): value for name, value in values.items()}

    def joint(self, name: str) -> str:
        return self.joints.get(name) or self.codes.text(name)

    def skeleton_file(self, file: SkeletonFile) -> SkeletonFile:
        """Of one whose points are spelt as the trial's are, which `body_of` sees to."""

        def entry(words: Sequence[str]) -> tuple[str, ...]:
            kind, points = kind_and_points(words)
            return kind, *(
                self.joint(point.removesuffix(BACKWARDS)) + BACKWARDS * point.endswith(BACKWARDS)
                for point in points
            )

        return SkeletonFile(
            hip_regression=file.hip_regression,
            segments=tuple(map(self._joints, file.segments)),
            links=tuple(map(self._joints, file.links)),
            pairs=tuple((self.joint(left), self.joint(right)) for left, right in file.pairs),
            axes=tuple((axis, self.joint(start), self.joint(end)) for axis, start, end in file.axes),
            angles={self.angle(name): entry(words) for name, words in file.angles.items()},
            ranges={self.angle(name): ends for name, ends in file.ranges.items()},
            human=file.human,
            optional=file.optional,
            version=file.version,
            name="skeleton",
        )

    def angle(self, name: str) -> str:
        """A chain's angles are called after its points, and must follow their new names."""
        joint, _, motion = name.rpartition("_")
        if joint in self.joints and motion in ("flex", "rot", "abduct"):
            return f"{self.joints[joint]}_{motion}"
        return self.codes.text(name)

    def exercise(self, exercise: Exercise, name: str) -> Exercise:
        signals = tuple(
            Signal(
                signal.least_travel,
                self._joints(signal.points),
                self._joints(signal.relative_to),
                signal.along,
                signal.angle and self.angle(signal.angle),
                signal.falling,
            )
            for signal in exercise.signal
        )
        return Exercise(name, signals, "", None, exercise.repetitions, exercise.both_ways, exercise.cutoff_hz)

    def mend(self, mend: Mend) -> Mend:
        places = {
            name: {self.joint(j): spots for j, spots in own.items()} for name, own in mend.places.items()
        }
        people = [self.by_recording(spots) for spots in mend.person]
        joint = mend.joint and self.joint(mend.joint)
        return Mend(mend.action, self.by_recording(mend.frames), people, joint, self.by_recording(places))

    def correction(self, correction: Correction) -> Correction:
        """Without the hash of its recording, since in an export it lies with its own trial."""
        coded = Correction(
            action=correction["action"],
            side=correction["side"],
            event=correction["event"] if re.fullmatch("[a-z_]+", correction["event"]) else "",
            time_s=correction["time_s"],
            person=_person(correction["person"]),
        )
        if "frames" in correction:
            coded["frames"] = self.by_recording(correction["frames"])
        if "pixels" in correction:
            coded["pixels"] = self.by_recording(correction["pixels"])
        return msgspec.convert(coded, Correction)

    def timeline(self, timeline: Timeline) -> Timeline:
        frames, boxes_px = map(self.by_recording, (timeline.frames, timeline.boxes_px))
        return Timeline(timeline.time_s, _person(timeline.person), frames, boxes_px)

    def _joints(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.joint, names))


def _person(who: str) -> str:
    """In a file of points, a person is chosen by name. Only that person's points are exported."""
    return who if re.fullmatch(r"\d\d?", who) else "1"


def _joint_names(joints: Sequence[str], codes: Codebook) -> dict[str, str]:
    """Without the `Subject:` that a lab's labels begin with. Labels that would then be alike are coded."""

    def coded(joint: str) -> str:
        label = joint.rpartition(":")[2].strip()
        return label if is_point_label(label) else codes.label(label)

    names: dict[str, str] = {}
    taken: set[str] = set()
    # Those that need no change go first, so that none loses its name to another.
    for joint in sorted(joints, key=lambda joint: coded(joint) != joint):
        name = coded(joint)
        names[joint] = codes.code("text", joint) if not name or name in taken else name
        taken.add(names[joint])
    return names
