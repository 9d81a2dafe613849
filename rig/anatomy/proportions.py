"""How long a person's bones are, for their stature."""

BONE_SHARES = (
    ("shoulder", "hip", 0.288),
    ("shoulder", "elbow", 0.186),
    ("elbow", "wrist", 0.146),
    ("hip", "knee", 0.245),
    ("knee", "ankle", 0.246),
)
"""From the trunk outwards: each bone's ends, and its length over stature (Drillis and Contini 1966)."""
