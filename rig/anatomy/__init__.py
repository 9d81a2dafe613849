"""The human body: the names of its joints, its skeleton and its angles."""

from rig.anatomy.angles import ANGLES
from rig.anatomy.names import built_in_skeletons, canonical_names
from rig.anatomy.person import EVERY_ANGLE, is_human, skeleton_of

__all__ = ["ANGLES", "EVERY_ANGLE", "built_in_skeletons", "canonical_names", "is_human", "skeleton_of"]
