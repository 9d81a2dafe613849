"""What the paragraph says of the way from the cameras to smoothed points."""

import re
from collections import Counter
from math import prod

from rig.display import counted, listed
from rig.model.summary import CalibrationRecord, this_version
from rig.report.methods.wording import Clause, Described, Trials, by_treatment, range_text, values_text
from rig.signal.smoothing import DEFAULT_CUTOFF_HZ

_RTMPOSE = "RTMPose-{} (Jiang et al. 2023), within the boxes of YOLOX-{} (Ge et al. 2021)"
_MODELS = {
    "rtmpose": _RTMPOSE.format("m", "m"),
    "rtmpose-s": _RTMPOSE.format("s", "tiny"),
    "rtmpose-x": _RTMPOSE.format("x", "m"),
    "blazepose": "BlazePose (Bazarevsky et al. 2020)",
    "coloured-joints": "the simulator's detector of coloured joints",
}
_CLOCKS = {
    "clock": "by a shared clock",
    "calibration": "by their calibrated latencies",
    "given": "by offsets that the user gave",
    "motion": "by the movement that they saw",
    "sound": "by their sound",
    "assumed": "only by assuming that they started together",
}
_SCALES = {"tape": "a taped distance", "height": "a person's height"}


def measuring_sentences(trials: Trials) -> list[str]:
    topics = (_recording, _joint_centres, _calibration, _clocks, _keypoints, _triangulation, _filter)
    return [by_treatment(trials, topic) for topic in topics]


def _recording(trial: Described) -> Clause:
    if trial.procedure.source == "points":
        return _of_points
    return _of_cameras if "equipment" in trial.summary else _of_unrecorded_cameras


def _row_rates(trials: Trials) -> str:
    rates = [trial.procedure.rate_hz for trial in trials if trial.procedure.rate_hz]
    return values_text(rates, " Hz") if len(rates) == len(trials) else "an unknown rate"


def _of_points(trials: Trials) -> str:
    return (
        f"3D points were read at {_row_rates(trials)}, and the angles were taken from them with no further "
        "filter; how they were captured, and whether they had been filtered, is unknown"
    )


def _joint_centres(trial: Described) -> str | None:
    for finding in trial.summary["findings"]:
        if finding["code"] == "centres_from_markers":
            parts, marker_set = listed(finding["fields"]["parts"]), finding["fields"]["marker_set"]
            return f"the centres of the {parts} were estimated from skin markers (the {marker_set} set)"
    return None


def _camera_counts(trials: Trials) -> str:
    counts = [trial.procedure.cameras or 1 for trial in trials]
    return re.sub(r"^1 cameras", "one camera", values_text(counts, " cameras"))


def _of_unrecorded_cameras(trials: Trials) -> str:
    return (
        f"movement was measured with {_camera_counts(trials)} and analysed at {_row_rates(trials)}; the "
        "cameras' own rates and picture sizes are unknown"
    )


def _of_cameras(trials: Trials) -> str:
    equipment = [trial.summary["equipment"] for trial in trials]
    text = f"movement was measured with {_camera_counts(trials)}"
    rates = [rate for each in equipment for rate in each["rates_hz"]]
    alike = all(
        abs(rate - (trial.procedure.rate_hz or 0)) < 0.5
        for trial, each in zip(trials, equipment, strict=True)
        for rate in each["rates_hz"]
    )
    if alike:
        text += f" at {_row_rates(trials)}"
    else:
        text += f" at {range_text(rates, ' Hz')}, and resampled to {_row_rates(trials)}"
    sizes = sorted({tuple(size) for each in equipment for size in each["sizes_px"]}, key=prod)
    if not sizes:
        return f"{text}; the pictures' size is unknown"
    shown = [f"{width} × {height}" for width, height in sizes]
    size = listed(shown, "or") if len(shown) < 4 else f"{shown[0]} to {shown[-1]}"
    known = sum(bool(each["sizes_px"]) for each in equipment)
    return f"{text}, in pictures of {size} pixels" + f" (known for {known} of them)" * (known < len(trials))


def _record(trial: Described) -> CalibrationRecord:
    return trial.summary["equipment"].get("calibration", {}) if "equipment" in trial.summary else {}


def _calibration(trial: Described) -> Clause | str | None:
    if trial.procedure.source == "points":
        return None
    if trial.procedure.method == "one_camera":
        lens = "was taken out by its calibration" if trial.procedure.calibration else "was not corrected"
        return f"angles were read in the picture, and are not those in 3D; the lens's distortion {lens}"
    if _record(trial).get("evidence") == "people":
        return _from_people
    # Only a board's calibration has this figure, and results of 0.2.0 kept it without the rest.
    if trial.procedure.held_out_mm is not None:
        return _from_board
    return _of_unknown_calibration


def _calibrations(trials: Trials) -> str:
    """Those of earlier releases can't be counted, since the hash depended on which cameras recorded."""
    count = len({trial.procedure.calibration for trial in trials})
    return f" ({count} calibrations)" if count > 1 and all("equipment" in t.summary for t in trials) else ""


def _of_unknown_calibration(trials: Trials) -> str:
    return f"how the cameras were calibrated{_calibrations(trials)}, and with what error, is unknown"


def _verdicts(trials: Trials) -> str:
    verdicts = Counter(_record(trial).get("verdict") for trial in trials)
    weak = [
        f"“{verdict}”" + f" for {counted(verdicts[verdict], 'trial')}" * (len(trials) > 1)
        for verdict in ("limited", "failed")
        if verdicts[verdict]
    ]
    return f"; the calibration's own verdict was {listed(weak)}" if weak else ""


def _from_board(trials: Trials) -> str:
    records = [_record(trial) for trial in trials]
    text = f"the cameras were calibrated from a printed board{_calibrations(trials)}"
    if all("square_mm" in record for record in records):
        text += f" with squares of {range_text((record['square_mm'] for record in records), ' mm')}"
    solvers = {
        "rig": "by planar calibration (Zhang 2000) and bundle adjustment",
        "aniposelib": "by aniposelib's bundle adjustment (Karashchuk et al. 2021)",
    }
    used = {record.get("solver", "") for record in records}
    if used <= solvers.keys():
        text += f", {listed((solvers[name] for name in sorted(used)), 'or')}"
    errors = range_text((trial.procedure.held_out_mm or 0 for trial in trials), " mm", ".2g")
    return (
        f"{text}; in frames that were held out of the fit, its triangulated corners lay {errors} (RMS) from "
        f"the rigid board{_verdicts(trials)}"
    )


def _from_people(trials: Trials) -> str:
    scales = sorted({_SCALES.get(_record(t).get("scale_from", ""), "another source") for t in trials})
    text = (
        f"the cameras were calibrated{_calibrations(trials)}, wholly or in part, from people's keypoints, "
        f"with the scale from {listed(scales, 'or')}; such a calibration has no held-out error"
    )
    halves = [trial.summary["checks_mm"].get("calibration_halves") for trial in trials]
    if None not in halves:
        apart = range_text((each or 0 for each in halves), " mm", ".3g")
        text += f", and fits to the two halves of its recording placed joints {apart} (RMS) apart"
    return text + _verdicts(trials)


def _clocks(trial: Described) -> str | None:
    if (trial.procedure.cameras or 1) == 1:
        return None
    sources = {clock["source"] for clock in trial.summary.get("clocks", {}).values()}
    if ways := [text for source, text in _CLOCKS.items() if source in sources]:
        return f"the cameras were synchronised {listed(ways, 'or')}"
    return "how the cameras were synchronised is unknown"


def _keypoints(trial: Described) -> str | None:
    procedure = trial.procedure
    if procedure.source != "videos":
        unknown = "2D keypoints came from another tool, whose model and weights are unknown"
        return unknown if procedure.source == "keypoints" else None
    # A folder of weights may be called anything, so its name says nothing of the network in it.
    recipe = trial.summary.get("recipe")
    published = procedure.model in _MODELS and recipe is not None and "model" not in recipe
    if published or (procedure.model in _MODELS and not procedure.model_hash):
        model = _MODELS[procedure.model]
    else:
        model = f"the model “{procedure.model}”, whose origin is not on record"
    digest = f" (hash {procedure.model_hash})" if procedure.model_hash else ""
    return f"2D keypoints were found by {model}{digest}"


def _triangulation(trial: Described) -> str | None:
    if trial.procedure.method != "3d" or trial.procedure.source == "points":
        return None
    if trial.procedure.version != this_version():
        return "joints were triangulated, by a method that the results don't record"
    return "joints were triangulated by the midpoint method (Hartley and Sturm 1997) from agreeing views"


def _filter(trial: Described) -> Clause | str | None:
    if trial.procedure.source == "points":
        return None
    if trial.procedure.cutoff_hz is None:
        return "whether the points were filtered is unknown"
    return _filtered if trial.procedure.cutoff_hz else "the points were not filtered"


def _filtered(trials: Trials) -> str:
    cutoffs = values_text([trial.procedure.cutoff_hz or 0 for trial in trials], " Hz")
    chosen = sum("cutoff_hz" not in trial.summary["settings"] for trial in trials)
    where = f" in {chosen} of them" * (chosen < len(trials))
    choice = f"; it was chosen from the trial's own data{where}, but never under {DEFAULT_CUTOFF_HZ:g} Hz"
    return (
        "the points were low-pass filtered by a second-order Butterworth filter, run forwards and backwards "
        f"and never across a gap, with each pass's cut-off at {cutoffs}{choice * bool(chosen)}"
    )
