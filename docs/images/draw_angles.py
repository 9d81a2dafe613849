"""Draws angles.svg. Each label is what the extractor reads from the pose drawn, which checks its sign."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rig.anatomy import ANGLES, skeleton_of
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.model.motion import Points
from rig.simulate import body
from rig.simulate.body import SKELETON

COLUMNS = tuple(by_column(ANGLES))
PELVIS = ("left_asis", "right_asis", "sacrum")
PELVIS_M = [(0.18, 0.12, 0), (0.18, -0.12, 0), (-0.18, 0, 0)]
JOINTS = (*body.JOINTS, "right_small_toe", *PELVIS)
BONES = [*SKELETON.segments, (JOINTS.index("right_big_toe"), JOINTS.index("right_small_toe"))]
UPPER = [j for j in JOINTS if j.endswith(("nose", "shoulder", "elbow", "wrist"))]
# The world's direction of the page's right and of its up, the point in the middle, and pixels a metre.
VIEWS = {
    "from the right": ((1, 0, 0), (0, 0, 1), (0.1, 0, -0.05), 90),
    "from the front": ((0, 1, 0), (0, 0, 1), (0, 0, -0.05), 90),
    "from above, facing up the page": ((0, -1, 0), (1, 0, 0), (0.05, 0, 0), 230),
    "the right foot from the front": ((0, 1, 0), (0, 0, 1), (0, -0.11, -0.83), 600),
    "the foot from the right": ((1, 0, 0), (0, 0, 1), (0.06, 0, -0.8), 450),
}
SIDE, FRONT, ABOVE, FOOT, FOOT_SIDE = VIEWS
WIDTH, HEIGHT, ACROSS = 200, 235, 5


def figure(**angles):
    xyz = body.pose(angles)
    return np.vstack([xyz, xyz[JOINTS.index("right_big_toe")] - (0, 0.07, 0), PELVIS_M])


def turned(axis, degrees, joints=JOINTS, about=None):
    xyz, moved = figure(), [JOINTS.index(joint) for joint in joints]
    centre = xyz[JOINTS.index(about)] if about else 0
    xyz[moved] = Rotation.from_euler(axis, degrees, degrees=True).apply(xyz[moved] - centre) + centre
    return xyz


def posed(column, degrees, view, moving, **start):
    return column, view, moving, figure(**start), figure(**start, **{column: degrees})


def panels():
    shank = ["right_ankle", "right_heel", "right_big_toe", "right_small_toe"]
    return [
        ("hip_flexion_r", SIDE, "right_knee", figure(), figure(hip_flexion_r=50)),
        ("thigh_trunk_flexion_r", SIDE, "right_knee", figure(), figure(hip_flexion_r=50)),
        posed("hip_abduction_r", 30, FRONT, "right_knee"),
        posed("hip_rotation_r", 35, FRONT, "right_ankle", hip_flexion_r=90, knee_flexion_r=90),
        posed("knee_flexion_r", 70, SIDE, "right_ankle"),
        ("knee_valgus_r", FRONT, "right_ankle", figure(), turned("x", -25, shank, "right_knee")),
        posed("ankle_dorsiflexion_r", 25, FOOT_SIDE, "right_big_toe"),
        ("ankle_inversion_r", FOOT, "right_small_toe", figure(), turned("x", 30, shank[1:], "right_ankle")),
        posed("shoulder_flexion_r", 70, SIDE, "right_wrist"),
        posed("shoulder_abduction_r", 60, FRONT, "right_wrist"),
        ("shoulder_elevation_r", FRONT, "right_wrist", figure(), figure(shoulder_abduction_r=60)),
        posed("shoulder_rotation_r", 45, ABOVE, "right_wrist", elbow_flexion_r=90),
        posed("elbow_flexion_r", 80, SIDE, "right_wrist"),
        ("trunk_flexion", SIDE, "right_shoulder", figure(), turned("y", 35, UPPER)),
        ("trunk_lateral_bend", FRONT, "right_shoulder", figure(), turned("x", 25, UPPER)),
        ("trunk_rotation", ABOVE, "right_shoulder", figure(), turned("z", -35, UPPER)),
        ("pelvis_tilt", SIDE, None, figure(), turned("y", 25, PELVIS)),
        ("pelvis_obliquity", FRONT, None, figure(), turned("x", 25, ["left_hip", "right_hip", *PELVIS])),
        ("pelvis_rotation", ABOVE, "right_shoulder", figure(), turned("z", -35)),
    ]


def line(a, b, style):
    return '<path d="M{:.0f} {:.0f}L{:.0f} {:.0f}" class="{}"/>'.format(*a, *b, style)


def panel(column, view, moving, zero, pose):
    points = Points(
        skeleton_of(JOINTS),
        np.arange(2.0),
        np.stack([zero, pose]),
        np.zeros((2, len(JOINTS)), np.uint8),
        np.eye(3)[2],
    )
    start, degrees = joint_angles(points).degrees[:, COLUMNS.index(column)]
    assert abs(start) < 1e-6 < degrees
    right, up, middle, scale = VIEWS[view]
    zero, pose = (
        (xyz - middle) @ np.array([right, np.negative(up)]).T * scale + (100, 130) for xyz in (zero, pose)
    )

    # From above, the feet would only clutter the shoulders and hips.
    bones = [(a, b) for a, b in BONES if view != ABOVE or not JOINTS[a].endswith(("ankle", "heel", "toe"))]

    def lines(xy, style):
        head = '<circle cx="{:.0f}" cy="{:.0f}" r="7" class="{}"/>'.format(*xy[JOINTS.index("nose")], style)
        return head + "".join(line(xy[a], xy[b], style) for a, b in bones)

    moved = [(a, b) for a, b in bones if not np.allclose(zero[[a, b]], pose[[a, b]])]
    if column in ("hip_flexion_r", "pelvis_tilt"):
        plane = JOINTS.index("sacrum"), JOINTS.index("right_asis")
        bones.append(plane)
        moved += [plane] * (column == "pelvis_tilt")
    if column == "pelvis_obliquity":
        moved = [(JOINTS.index("left_hip"), JOINTS.index("right_hip"))]
    marks = lines(zero, "zero") + "".join(line(pose[a], pose[b], "moved") for a, b in moved)
    if moving:
        a, b = zero[JOINTS.index(moving)], pose[JOINTS.index(moving)]
        marks += line(a + 0.15 * (b - a), a + 0.8 * (b - a), "arrow")
    return marks + caption(by_column(points.skeleton.angles)[column], degrees, view)


def caption(angle, degrees, view):
    return (
        f'<rect width="{WIDTH}" height="48" fill="#fff"/>'
        f'<text x="100" y="16" font-weight="600" font-size="14">{angle.name}</text>'
        f'<text x="100" y="31" fill="#c8551b">+{degrees:.0f}°, {angle.positive}</text>'
        f'<text x="100" y="45" fill="#5b6b73">{view}</text>'
    )


def write(name, drawings):
    cells = [
        f'<svg x="{i % ACROSS * WIDTH}" y="{i // ACROSS * HEIGHT + 6}" width="{WIDTH}" height="{HEIGHT}">'
        f"{drawing}</svg>"
        for i, drawing in enumerate(drawings)
    ]
    rows = -(-len(cells) // ACROSS)
    Path(__file__).with_name(name).write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {ACROSS * WIDTH} {rows * HEIGHT}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">'
        "<style>path,circle{fill:none;stroke-width:3;stroke-linecap:round}"
        ".zero{stroke:#b4bfc5}.moved{stroke:#c8551b}"
        ".arrow{stroke:#1c272d;stroke-width:1.2;marker-end:url(#tip)}"
        "</style>"
        '<marker id="tip" refX="5" refY="3" markerWidth="6" markerHeight="6" orient="auto">'
        '<polygon points="0,0 6,3 0,6"/></marker><rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(cells)
        + "\n</svg>\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    write("angles.svg", [panel(*p) for p in panels()])
