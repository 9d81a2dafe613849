"""From board corners to a checked rig."""
