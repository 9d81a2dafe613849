"""The page from which a technician calibrates and records: a thin shell over `rig.pipeline`'s `Session`."""
