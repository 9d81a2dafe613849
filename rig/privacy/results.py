"""A result as an export has it. It is built anew from what is known to be safe, field by field.

So a field that is added to `Result` or `Summary` stays behind until it is named here.
"""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import msgspec

from rig.analyses.corrections import timeline_of
from rig.anatomy import EVERY_ANGLE
from rig.anatomy.bodies import body_of
from rig.kinematics.conditions import method_of
from rig.model.angles import Angle, Angles, by_column
from rig.model.bias import INPUT, Bias, Conditions
from rig.model.motion import PicturePoints, Points, Views
from rig.model.result import Result
from rig.model.skeleton import Skeleton
from rig.model.summary import Summary, definition_of
from rig.privacy.codes import Codebook
from rig.privacy.names import Renaming
from rig.privacy.notes import LARGEST_FIGURE, coded_notes
from rig.privacy.signals import coded_kinetics, coded_signal_figures

_Value = TypeVar("_Value")

_AS_THEY_ARE = (
    *("format_version", "frames", "duration_s", "method", "up", "view"),
    *("sd_basis", "cutoff_hz", "file_events", "totals"),
)
"""The summary's keys that hold only figures and the product's own words."""
_NUMERIC_SETTINGS = ("person", "people", "fps", "cutoff_hz", "start_s", "end_s", "mass_kg")
_WORDED_SETTINGS = ("from", "up")
_PACKAGES = ("surround-rig", "numpy", "scipy")
_HASH = re.compile("sha256:[0-9a-f]{64}")
_VERSION = re.compile(r"\d+(\.\d+){0,2}((a|b|rc|\.dev|\.post)\d+)?")
"""What may follow, as in a developer's own build, could name a machine or a date."""


def coded_result(result: Result, names: Renaming, name: str, labels: Mapping[str, str]) -> Result:
    """Called `name`, and without its analyses, which are to be run again on it."""
    before, codes = result.summary, names.codes
    # This drops any key that an edit by hand has put among the figures.
    before = msgspec.convert(before, Summary)
    skeleton = coded_skeleton(result.source.skeleton, names)
    angles = _coded_angles(result, skeleton, names)
    columns = dict(zip(result.readings.columns, by_column(angles), strict=True))

    def by_new_column(values: Mapping[str, _Value]) -> dict[str, _Value]:
        return {columns[column]: value for column, value in values.items() if column in columns}

    figures: dict[str, Any] = {key: value for key, value in before.items() if key in _AS_THEY_ARE}
    summary = cast(Summary, figures | {"name": name, "labels": dict(labels), "notes": [], "findings": []})
    summary["cameras"] = list(map(names.camera, before["cameras"]))
    summary["checks_mm"] = {check: mm for check, mm in before["checks_mm"].items() if codes.passes(check)}
    summary["definitions"] = list(map(definition_of, angles))
    summary["angles"] = by_new_column(before["angles"])
    summary["caveats"] = [*(a.caveat for a in angles if a.caveat), "This is not a medical device."]
    summary["settings"] = _settings(before["settings"], names)
    summary["inputs"] = _inputs(before["inputs"], names)
    summary["versions"] = {
        package: found[0]
        for package in _PACKAGES
        if (found := _VERSION.match(before["versions"].get(package, "")))
    }
    summary["neutral"] = (zero := before["neutral"]) and {
        "trial": "standing",
        "inputs": _inputs(zero["inputs"], names),
        "offsets_deg": by_new_column(zero["offsets_deg"]),
    }
    if skeleton.file:
        summary["skeleton"] = msgspec.json.decode(msgspec.json.encode(skeleton.file))
    if mends := before.get("mends"):
        summary["mends"] = {"outcomes": mends["outcomes"], "readings": by_new_column(mends["readings"])}
    if "offsets_s" in before:
        summary["offsets_s"] = names.by_camera(before["offsets_s"])
    if "clocks" in before:
        summary["clocks"] = names.by_camera(before["clocks"])
    if zero_at := before.get("time_zero"):
        summary["time_zero"] = {
            "in_recordings_s": names.by_camera(zero_at["in_recordings_s"]),
            "wall_clock": None,
        }
    if "signals" in before:
        summary["signals"] = coded_signal_figures(before["signals"], codes)
    if "corrections" in before:
        summary["corrections"] = list(map(names.correction, before["corrections"]))
    if "equipment" in before:
        summary["equipment"] = _known_only(before["equipment"], codes)
    if applied := before.get("bias"):
        name_known = re.fullmatch("lab-[0-9a-f]{8}", applied["name"])
        summary["bias"] = applied | {"angles": by_new_column(applied["angles"])}
        summary["bias"]["name"] = applied["name"] if name_known else codes.text(applied["name"])
        summary["raw_angles"] = by_new_column(before["raw_angles"])
    source = _coded_source(result.source, skeleton, names)
    if "first_frame" in before and isinstance(source, Points):
        summary["first_frame"] = source.first_frame
    called = {**names.joints, **columns, **names.recordings, **names.cameras}
    return Result(
        result.time_s,
        _readings(result.readings, angles),
        summary,
        source,
        timeline=names.timeline(timeline_of(result)),
        rates=result.rates,
        centre=result.centre,
        kinetics=result.kinetics and coded_kinetics(result.kinetics, codes),
        raw_readings=result.raw_readings and _readings(result.raw_readings, angles),
    ).noting(*coded_notes(before["findings"], called, codes))


def coded_bias(bias: Bias, result: Result, names: Renaming) -> Bias:
    """The lab's correction, for this coded result. With only our own names in it, it stays as it is."""

    def by_angle(values: Mapping[str, _Value]) -> dict[str, _Value]:
        return {names.angle(name): value for name, value in values.items()}

    def conditions(own: Conditions) -> Conditions:
        movement, spread_deg = names.codes.text(own.movement), own.camera_spread_deg
        return Conditions(
            movement, own.people, own.cameras, spread_deg, by_angle(own.sd_deg), by_angle(own.ends)
        )

    bases = {"measured", "modelled", *(angle.basis for angle in result.readings.definitions)}
    angles = {
        column: angle if angle.basis in bases else msgspec.structs.replace(angle, basis="other")
        for column, angle in by_angle(bias.angles).items()
    }
    studied = tuple(map(conditions, bias.conditions))
    return Bias(bias.version, bias.people, bias.trials, method_of(result), angles, studied)


def _readings(own: Angles, angles: tuple[Angle, ...]) -> Angles:
    return Angles(angles, own.degrees, own.reasons, own.sd_deg, own.random_sd_deg, own.cutoff_hz)


def _known_only(value: Any, codes: Codebook) -> Any:
    """Figures as they are, and texts coded."""
    if isinstance(value, dict):
        return {key: _known_only(item, codes) for key, item in value.items()}
    if isinstance(value, list):
        return [_known_only(item, codes) for item in value]
    return codes.text(value) if isinstance(value, str) else value


def coded_skeleton(skeleton: Skeleton, names: Renaming) -> Skeleton:
    return body_of(map(names.joint, skeleton.joints), skeleton.file and names.skeleton_file(skeleton.file))


def _coded_angles(result: Result, skeleton: Skeleton, names: Renaming) -> tuple[Angle, ...]:
    """Ours stay as the results define them. A skeleton file's are defined again, by the new names."""
    ours = {angle.name for angle in EVERY_ANGLE}
    file = result.source.skeleton.file
    own = {angle.name: angle for angle in skeleton.angles} if file and file.angles else {}
    typed = {angle.name for angle in body_of(result.source.skeleton.joints, file).angles} - ours
    typed |= set(file.angles if file else ())

    def coded(angle: Angle) -> Angle:
        if angle.name in ours - typed:
            return angle
        name = re.sub(r"[^\w.-]+", "_", names.angle(angle.name))
        again = own.get(name) or Angle(name, "", "")
        return Angle(name, again.positive, again.definition, angle.sided)

    return tuple(map(coded, result.readings.definitions))


def _coded_source(
    source: Points | PicturePoints, skeleton: Skeleton, names: Renaming
) -> Points | PicturePoints:
    if isinstance(source, PicturePoints):
        return PicturePoints(
            skeleton, source.pixels, source.obliquity_deg, source.facing, source.unsmoothed_px
        )
    if views := source.views:
        views = Views(names.rig(views.rig), views.pixels, views.unsmoothed_m, views.cutoff_hz)
    return Points(
        skeleton,
        source.time_s,
        source.xyz_m,
        source.reasons,
        source.up,
        views,
        events=source.events,
        first_frame=source.first_frame if abs(source.first_frame) < LARGEST_FIGURE else 0,
    )


def _settings(settings: Mapping[str, Any], names: Renaming) -> dict[str, Any]:
    coded = {
        name: settings[name] for name in _NUMERIC_SETTINGS if isinstance(settings.get(name), int | float)
    }
    coded |= {name: names.codes.text(settings[name]) for name in _WORDED_SETTINGS if settings.get(name)}
    if settings.get("model"):
        coded["model"] = names.codes.text(settings["model"])
    if "cameras" in settings:
        coded["cameras"] = {name: name for name in map(names.camera, settings["cameras"].values())}
    return coded


def _inputs(inputs: Mapping[str, str], names: Renaming) -> dict[str, str]:
    """Two results of one recording still show that. A model's hash is nobody's, nor is a correction's."""
    filmed = [digest for name, digest in inputs.items() if name.startswith(("video ", "keypoints "))]
    first = min(filmed, default=next(iter(inputs.values()), ""))
    coded = {"recording": names.codes.hash(first)} if first else {}
    return coded | {
        name: inputs[name] for name in ("weights", INPUT) if _HASH.fullmatch(inputs.get(name, ""))
    }
