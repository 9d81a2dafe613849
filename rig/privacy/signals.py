"""A result's signals as an export has them: on the results' clock, with what was typed about them coded."""

from dataclasses import replace

from rig.kinetics.emg import is_emg
from rig.model.kinetics import Kinetics, SignalClock, SignalFigures
from rig.model.signals import Mark, Plate, SignalChannel, SignalStream
from rig.privacy.codes import Codebook
from rig.privacy.vocabulary import is_unit


def coded_kinetics(kinetics: Kinetics, codes: Codebook) -> Kinetics:
    def stream(own: SignalStream, name: str) -> SignalStream:
        return SignalStream(name, own.time_s, tuple(_channel(c, codes) for c in own.channels), own.values)

    return Kinetics(
        # A stream is called after its file or its machine, so it gets a number.
        tuple(stream(own, f"stream {number}") for number, own in enumerate(kinetics.streams, start=1)),
        tuple(Mark(mark.time_s, codes.label(mark.text)) for mark in kinetics.marks),
        tuple(
            Plate(codes.text(p.name), p.time_s, p.force_n, p.moment_nm, p.surface_m, p.corners_m)
            for p in kinetics.plates
        ),
        tuple(replace(contact, plate=codes.text(contact.plate)) for contact in kinetics.contacts),
        kinetics.moments,
        kinetics.powers,
        kinetics.envelopes and stream(kinetics.envelopes, "emg_envelopes"),
    )


def coded_signal_figures(figures: SignalFigures, codes: Codebook) -> SignalFigures:
    """A file's own clock may count from 1970, so its offset is withheld. The exported signals need none."""
    return SignalFigures(
        files={
            f"signals {number}": SignalClock(offset_s=0.0, sd_s=clock["sd_s"], source=clock["source"])
            for number, clock in enumerate(figures["files"].values(), start=1)
        },
        marks=[{"time_s": mark["time_s"], "text": codes.label(mark["text"])} for mark in figures["marks"]],
        contacts=[{**contact, "plate": codes.text(contact["plate"])} for contact in figures["contacts"]],
        mass_kg=figures["mass_kg"],
        mass_source=figures["mass_source"],
        weighed_kg=figures["weighed_kg"],
    )


def _channel(channel: SignalChannel, codes: Codebook) -> SignalChannel:
    """Its description may hold a serial number. All that is read from one is whether it is EMG."""
    unit = channel.unit if is_unit(channel.unit) else codes.text(channel.unit)
    return SignalChannel(codes.text(channel.label), unit, "EMG" if is_emg(channel) else "")
