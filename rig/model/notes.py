"""What a stage has to tell the reader of its results."""

from typing import Any

from rig.problems import Problem, Reader


class Note(Problem):
    """A problem that did not stop the work: `Note("camera_moved", camera="cam1", degrees=2.5)`."""

    _sentences: tuple[str, str] | None = None

    def __init__(self, code: str = "", /, *uncatalogued: Any, **fields: Any) -> None:
        # A note that is not in the catalogue yet gives its text, and then perhaps its fields and its advice.
        if not code:
            code, uncatalogued, fields = fields["code"], (fields["text"], fields["fields"]), {}
        rest: list[Any] = ["", {}, ""]
        text, given, advice = [*uncatalogued, *rest[len(uncatalogued) :]]
        super().__init__(code, **given, **fields)
        if uncatalogued:
            object.__setattr__(self, "_sentences", (text, advice))

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and str(self) == str(other)

    __hash__ = Problem.__hash__

    @property
    def advice(self) -> str:
        return self._sentences[1] if self._sentences else ""

    def worded(self, reader: Reader) -> str:
        if not self._sentences:
            return super().worded(reader)
        return self._sentences[0] if reader == "page" else " ".join(self._sentences).strip()
