"""What the report tells a reader about each angle's agreement with a reference.

The figures are those of `docs/measured/angles.md`, and a test holds the two together.
"""

KNOWN_ERROR: dict[str, dict[str, str]] = {"3d": {}, "one_camera": {}}
KNOWN_ERROR_BASIS = {"3d": "", "one_camera": ""}
