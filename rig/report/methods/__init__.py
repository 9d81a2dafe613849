"""A paragraph for a paper's methods section, from what results have on record.

Each topic sorts the trials by how they were treated, and says of each sort how many there are. What the
results don't record is called unknown. The text names no person, trial, camera, date or path.
"""
