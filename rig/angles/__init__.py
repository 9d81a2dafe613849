"""From points to joint angles, or to the reason for having none."""
