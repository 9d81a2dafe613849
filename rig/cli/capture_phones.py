"""The terminal's side of `--phones`: the flags, the choice of an address, and the code to scan."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rig.cli.terminal import flag

if TYPE_CHECKING:
    from rig.recording.session import Choices
    from rig.store.settings import Settings

log = logging.getLogger(__name__)

PhoneCount = Annotated[
    int | None,
    flag("Phones", "Wait for this many, beside any other cameras.", "--phones", min=0, metavar="N"),
]
Certificate = Annotated[Path | None, flag("Phones", "The lab's own, as PEM; otherwise one is made.")]
Key = Annotated[Path | None, flag("Phones", "The certificate's key, unless it is in that file.")]


def with_certificate(settings: "Settings", certificate: Path | None, key: Path | None) -> "Settings":
    from msgspec.structs import replace

    if not (certificate or key):
        return settings
    given = replace(settings.capture, certificate=certificate and str(certificate), key=key and str(key))
    return replace(settings, capture=given)


def with_address(choices: "Choices", settings: "Settings") -> "Choices":
    """If phones are wanted and no address was given, ask for one. With no one to ask, the session refuses."""
    from dataclasses import replace

    from rig.cli.capture_keys import has_keyboard
    from rig.recording.record import phones_wanted

    wanted = phones_wanted(choices.phones, choices.sources, settings)
    if not wanted or choices.listen or settings.capture.listen or not has_keyboard():
        return choices
    return replace(choices, listen=_asked_address())


def _asked_address() -> str:
    from rich.console import Console
    from rich.prompt import Prompt

    from capture.phones.addresses import own_addresses

    addresses = own_addresses()
    by_number = {str(number): address for number, address in enumerate(addresses, 1)}
    print("Phones need an address of this machine, on the network that they are on.", file=sys.stderr)
    for number, address in by_number.items():
        reach = ", which only this machine's browsers reach" if address.startswith("127.") else ""
        print(f"  {number}  {address}  {addresses[address]}{reach}", file=sys.stderr)
    answer = Prompt.ask(
        "Listen on which", console=Console(stderr=True), choices=[*by_number, *addresses], show_choices=False
    )
    address = by_number.get(answer, answer)
    log.info("Next time, --listen %s skips this question.", address)
    return address


def show_code(address: str) -> None:
    from rich.console import Console

    from rig.recording.phones import code_as_text

    # A scanner may not read a code whose colours are exchanged, as a light terminal would have them.
    Console(stderr=True).print(code_as_text(address), style="bright_white on black", soft_wrap=True)
    print(f"Phones: {address}", flush=True)
    log.info(
        "Scan the code with each phone, and press Join. Whoever has it can send pictures, and see none.\n"
        "The first time, a phone warns that the connection is not private. In Safari, press Show Details and "
        "then 'visit this website'; in Chrome, Advanced and then Proceed."
    )
