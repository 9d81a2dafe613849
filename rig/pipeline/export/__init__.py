"""`rig export`: a folder that can leave the lab. Every file in it is written afresh, and none is copied."""
