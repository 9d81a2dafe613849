"""What a trial's signals were timed by, and what its plates gave, in a few lines for a terminal or a page."""

from rig.model.kinetics import SignalFigures

_SOURCES = {
    "given": "as given",
    "same_file": "as its points",
    "movement": "from the movement",
    "marks": "from shared marks",
    "clock": "from the shared clock",
}
_MASSES = {"given": "as given", "file": "from the file", "plates": "weighed by the plates"}


def signals_lines(figures: SignalFigures) -> list[str]:
    lines = []
    for name, clock in figures["files"].items():
        spread = f" (SD {1000 * clock['sd_s']:.0f} ms)" if clock["sd_s"] else ""
        line = f"{name}: its time 0 is at {clock['offset_s']:.3f} s{spread}, {_SOURCES[clock['source']]}"
        if "camera_latency_s" in clock:
            line += (
                f" and the movement, by which the cameras are {1000 * clock['camera_latency_s']:.0f} ms late"
            )
        lines.append(line + ".")
    return [*lines, *filter(None, [plates_line(figures)])]


def plates_line(figures: SignalFigures) -> str:
    """It names no file, so that a patient's copy can have it. It is empty if no foot was on a plate."""
    if not (contacts := figures["contacts"]):
        return ""
    whole = [contact["sides"][0] for contact in contacts if contact["refusal"] is None]
    line = f"Plates: {len(contacts)} contact{'s' * (len(contacts) > 1)}"
    if whole and figures["mass_source"]:
        line += f", with moments for {whole.count('left')} left and {whole.count('right')} right."
        line += f" The mass is {figures['mass_kg']:.1f} kg, {_MASSES[figures['mass_source']]}"
    return line + "."
