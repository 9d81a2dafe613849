"""A rig, a board and a person whose truth is known."""
