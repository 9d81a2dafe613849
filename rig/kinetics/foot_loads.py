"""Each foot's measured load, as a force, its point and a torque: the form that OpenSim takes."""

from dataclasses import dataclass

import numpy as np

from rig.model.events import OTHER_SIDE, Side
from rig.model.kinetics import Kinetics
from rig.signal.sampling import rate_of, resample
from triangulate import Floats


@dataclass(frozen=True, eq=False)
class FootLoads:
    time_s: Floats
    """(sample,), at the fastest plate's rate."""
    by_side: dict[Side, Floats]
    """(sample, 9): the force in N, the centre of pressure in m, and the torque about it in N·m."""


def foot_loads(kinetics: Kinetics, span_s: Floats, up: Floats, new_from_world: Floats) -> FootLoads | None:
    """Of the contacts that were measured whole, and 0 at any other time. None if there is no such contact."""
    plates = {plate.name: plate.moved(new_from_world, np.zeros(3)) for plate in kinetics.plates}
    contacts = [contact for contact in kinetics.contacts if contact.refusal is None]
    if not contacts:
        return None
    step_s = 1 / max(rate_of(plates[contact.plate].time_s) for contact in contacts)
    time_s = np.arange(span_s[0], span_s[1] + step_s, step_s)
    loads = {side: np.zeros((len(time_s), 9)) for side in OTHER_SIDE}
    for contact in contacts:
        plate = plates[contact.plate]
        plate = plate.samples(slice(*np.searchsorted(plate.time_s, (contact.start_s, contact.end_s))))
        pressure_m = plate.centre_of_pressure_m(new_from_world @ up)
        load = np.hstack([plate.force_n, pressure_m, plate.moment_nm - np.cross(pressure_m, plate.force_n)])
        during = slice(*np.searchsorted(time_s, plate.time_s[[0, -1]]))
        loads[contact.sides[0]][during] = np.nan_to_num(resample(load, plate.time_s, time_s[during]))
    for load in loads.values():
        # OpenSim interpolates the point too, so it must not leap to the origin as the force fades.
        if (loaded := load[:, :3].any(axis=1)).any():
            load[:, 3:6] = np.transpose([np.interp(time_s, time_s[loaded], x) for x in load[loaded, 3:6].T])
    return FootLoads(time_s, loads)
