"""A user's OpenSim model: checked, given our points as markers, and scaled to the person."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from rig.formats.osim import MARKER_SET, SCALE_SETUP, SCALED, UNSCALED, library
from rig.kinematics.musculoskeletal import FRONT_M, PELVIS_FRONT
from rig.model.angles import SIDES
from rig.signal.sampling import known_median
from rig.signal.vectors import dot, length, unit
from triangulate import Floats

# A joint centre lies where its first body hangs from its parent, and is fixed to the second.
_CENTRES = {
    "hip": ("femur", "femur"),
    "knee": ("tibia", "femur"),
    "ankle": ("talus", "tibia"),
    "shoulder": ("humerus", "humerus"),
    "elbow": ("ulna", "humerus"),
    "wrist": ("hand", "radius"),
}
_BONES = {"femur": ("hip", "knee"), "tibia": ("knee", "ankle"), "humerus": ("shoulder", "elbow")}
_BONES |= dict.fromkeys(("ulna", "radius"), ("elbow", "wrist"))
_BODIES = ("pelvis", *(f"{body}_{s}" for s in SIDES for body in ("femur", "tibia", "talus", "calcn")))
_COORDINATES = (
    *(f"pelvis_{name}" for name in ("tilt", "list", "rotation", "tx", "ty", "tz")),
    *(
        f"{name}_{s}"
        for s in SIDES
        for name in ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle")
    ),
)
_SHOULDER_IN_TORSO_M = np.array([0.003, 0.371, 0.17])
"""Rajagopal's, for a model with no arms. It shares its torso with gait2392."""

Coupler = tuple[str, str, Callable[[float], float]]
"""A coordinate that follows another, as the patella follows the knee; that other; and how."""
Places = dict[str, tuple[str, Floats]]
"""Each marker's body, and where it lies on it."""


def read_osim(path: Path) -> Any:
    """Raises `InputError` unless it is a whole body of the kind that our points fit."""
    opensim = library()
    if not path.is_file():
        raise InputError("osim_not_a_file", path=path)
    try:
        with path.open("rb") as file:
            # OpenSim takes any other of its files for an empty model, or crashes on it.
            if b"<Model " not in (start := file.read(4096)) and b"<Model>" not in start:
                raise RuntimeError("it has no <Model>")
        model = opensim.Model(str(path))
        state = model.initSystem()
    except RuntimeError as error:
        cause = str(error).rpartition("': ")[2].strip().partition("\n")[0]
        raise InputError("osim_unloadable", path=path, cause=cause) from None
    lacking = [name for name in _BODIES if not model.getBodySet().contains(name)]
    lacking += [name for name in _COORDINATES if not model.getCoordinateSet().contains(name)]
    if lacking:
        raise InputError("osim_lacks_parts", path=path, lacking=lacking[:4])
    enforced = sum(constraint.get_isEnforced() for constraint in model.getConstraintSet())
    if state.getNQ() != state.getNU() or enforced != len(couplers(model)):
        raise InputError("osim_joint_unsupported", path=path)
    if model.getGravity()[0] or model.getGravity()[2]:
        raise InputError("osim_vertical_not_y", path=path)
    return model


def free_coordinates(model: Any) -> list[str]:
    """Those that no constraint ties to another."""
    followers = {follower for follower, _, _ in couplers(model)}
    return [c.getName() for c in model.getCoordinateSet() if c.getName() not in followers]


def couplers(model: Any) -> list[Coupler]:
    """Each leader comes before its followers. Any other kind of constraint is left out."""
    found = {}
    for constraint in model.getConstraintSet():
        coupler = library().CoordinateCouplerConstraint.safeDownCast(constraint)
        if coupler and coupler.get_isEnforced() and coupler.getIndependentCoordinateNames().getSize() == 1:
            leader = coupler.getIndependentCoordinateNames().get(0)
            factor = library().PropertyHelper.getValueDouble(coupler.getPropertyByName("scale_factor"))
            found[coupler.getDependentCoordinateName()] = (
                leader,
                partial(_follow, coupler.getFunction(), factor),
            )
    order = TopologicalSorter({name: [leader] for name, (leader, _) in found.items()}).static_order()
    return [(name, *found[name]) for name in order if name in found]


def _follow(function: Any, factor: float, value: float) -> float:
    return float(factor * function.calcValue(library().Vector(1, float(value))))


def place_markers(model: Any, points: Mapping[str, Floats]) -> tuple[Places, dict[str, Floats]]:
    """Where each of these (3, frame) points lies on the unscaled model, and each body's three scales."""
    state, bodies = model.initSystem(), {body.getName(): body for body in model.getBodySet()}
    for coordinate in model.getCoordinateSet():
        coordinate.setLocked(state, False)
        coordinate.setValue(state, 0.0, False)
    model.realizePosition(state)
    hanging = {j.getChildFrame().findBaseFrame().getName(): j for j in model.getJointSet()}
    rest = _joint_centres(hanging, bodies, state)
    scales = _scales({name: xyz for name, (_, xyz) in rest.items()}, points, hanging)
    for s, side in SIDES.items():
        if foot := _foot(points, side):
            # Detectors and labs put the heel and toe in different places, so the person's foot says where.
            size = scales[f"calcn_{s}"]
            rest |= {
                name: (f"calcn_{s}", rest[f"{side}_ankle"][1] + xyz / size) for name, xyz in foot.items()
            }
    mid_hip = (rest["left_hip"][1] + rest["right_hip"][1]) / 2
    rest[PELVIS_FRONT] = "pelvis", mid_hip + np.array([FRONT_M, 0, 0]) / scales["pelvis"]
    ground, vector = model.getGround(), library().Vec3
    places = {
        name: (body, ground.findStationLocationInAnotherFrame(state, vector(*xyz), bodies[body]).to_numpy())
        for name, (body, xyz) in rest.items()
        if name in points
    }
    return places, scales


def write_scaled(
    model: Any, places: Places, scales: Mapping[str, Floats], locked: Iterable[str], mass_kg: float, out: Path
) -> None:
    """Change the model itself, and write it with the files from which OpenSim's Scale tool makes the same."""
    opensim, locked = library(), set(locked)
    model.updMarkerSet().clearAndDestroy()
    for name, (body, xyz) in places.items():
        model.addMarker(opensim.Marker(name, model.getBodySet().get(body), opensim.Vec3(*xyz)))
    for name in free_coordinates(model):
        coordinate = model.getCoordinateSet().get(name)
        coordinate.setDefaultLocked(name in locked)
        if name.startswith("arm_"):
            # Pose2Sim's arms start out sideways, where their three angles are nearly singular.
            coordinate.setDefaultValue(0.0)
    state = model.initSystem()
    model.printToXML(str(out / UNSCALED))
    model.getMarkerSet().printToXML(str(out / MARKER_SET))
    tool = opensim.ScaleTool()
    tool.setName(model.getName())
    tool.setSubjectMass(mass_kg)
    tool.getGenericModelMaker().setModelFileName(UNSCALED)
    tool.getMarkerPlacer().setApply(False)
    scaler = tool.getModelScaler()
    scaler.setScalingOrder(opensim.ArrayStr("manualScale", 1))
    scaler.setPreserveMassDist(True)
    scaler.setOutputModelFileName(SCALED)
    for body, factors in scales.items():
        scale = opensim.Scale()
        scale.setSegmentName(body)
        scale.setScaleFactors(opensim.Vec3(*factors))
        scaler.getScaleSet().cloneAndAppend(scale)
    tool.printToXML(str(out / SCALE_SETUP))
    model.scale(state, scaler.getScaleSet(), True, mass_kg)
    model.printToXML(str(out / SCALED))


def _joint_centres(hanging: Mapping[str, Any], bodies: Mapping[str, Any], state: Any) -> Places:
    """In the ground's axes, with every coordinate at 0."""
    rest = {}
    for s, side in SIDES.items():
        for joint, (child, carrier) in _CENTRES.items():
            if {f"{child}_{s}", f"{carrier}_{s}"} <= set(bodies):
                xyz = hanging[f"{child}_{s}"].getChildFrame().getPositionInGround(state).to_numpy()
                rest[f"{side}_{joint}"] = f"{carrier}_{s}", xyz
        # A leg whose three points are in line is straight, though a model's knee may lie 2° off that line.
        hip, knee, ankle = (rest[f"{side}_{joint}"][1] for joint in ("hip", "knee", "ankle"))
        down = unit(ankle - hip)
        rest[f"{side}_knee"] = f"femur_{s}", hip + dot(knee - hip, down) * down
        if f"{side}_shoulder" not in rest and "torso" in bodies:
            offset_m = _SHOULDER_IN_TORSO_M * (1, 1, 1 if side == "right" else -1)
            rest[f"{side}_shoulder"] = (
                "torso",
                bodies["torso"].getPositionInGround(state).to_numpy() + offset_m,
            )
    return rest


def _scales(
    rest: Mapping[str, Floats], points: Mapping[str, Floats], hanging: Mapping[str, Any]
) -> dict[str, Floats]:
    """Each bone by its median length. A body that no points span is scaled like its parent."""

    def ratio(starts: Iterable[str], ends: Iterable[str]) -> float:
        names = [*starts], [*ends]
        if not {*names[0], *names[1]} <= set(rest) & set(points):
            return np.nan
        seen, model = (
            length(np.mean([at[n] for n in names[0]], axis=0) - np.mean([at[n] for n in names[1]], axis=0))
            for at in (points, rest)
        )
        return known_median(seen) / float(model)

    bones = {
        f"{body}_{s}": ratio([f"{side}_{start}"], [f"{side}_{end}"])
        for s, side in SIDES.items()
        for body, (start, end) in _BONES.items()
    }
    size = known_median(np.array(list(bones.values())))
    if np.isnan(size):
        raise InputError("osim_cannot_be_scaled")
    hips, shoulders = ["left_hip", "right_hip"], ["left_shoulder", "right_shoulder"]
    height = ratio(hips, shoulders)
    known = {name: np.full(3, factor) for name, factor in bones.items() if np.isfinite(factor)}
    for body, (left, right) in {"pelvis": hips, "torso": shoulders}.items():
        known[body] = np.nan_to_num([size, height, ratio([left], [right])], nan=size)

    def of(body: str) -> Floats:
        if body in known:
            return known[body]
        parent = hanging[body].getParentFrame().findBaseFrame().getName()
        # The spine keeps the trunk's height. A head or a lost limb must not take on its proportions.
        inherits = parent in hanging and (parent not in ("pelvis", "torso") or body[-2:] not in ("_l", "_r"))
        return of(parent) if inherits and body != "head" else np.full(3, size)

    return {body: of(body) for body in hanging if body != "ground"}


def _foot(points: Mapping[str, Floats], side: str) -> dict[str, Floats]:
    """The heel and big toe from the ankle, with the line between them level and pointing forward."""
    names = [f"{side}_{part}" for part in ("ankle", "heel", "big_toe")]
    if not set(names) <= set(points):
        return {}
    ankle, heel, toe = (points[name] for name in names)
    sole_m, back_m, front_m = (
        known_median(length(a - b)) for a, b in ((heel, toe), (ankle, heel), (ankle, toe))
    )
    behind_m = (sole_m**2 + back_m**2 - front_m**2) / (2 * sole_m) if sole_m > 0 else np.nan
    heel_m = np.array([-behind_m, -np.sqrt(max(back_m**2 - behind_m**2, 0)), 0])
    return (
        {names[1]: heel_m, names[2]: heel_m + np.array([sole_m, 0, 0])} if np.isfinite(heel_m).all() else {}
    )
