"""What other installed packages add through entry points. `docs/how-to/extending.md` describes the groups."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from capture.errors import BadInputError, CaptureError


def plugin_names(group: str) -> list[str]:
    return sorted({plugin.name.casefold() for plugin in entry_points(group=group)})


def find_plugin(group: str, name: str) -> EntryPoint | None:
    """The entry point of this name, in any case. Nothing is imported."""
    found = [plugin for plugin in entry_points(group=group) if plugin.name.casefold() == name.casefold()]
    if len(found) > 1:
        each = " and ".join(sorted(map(describe, found)))
        raise BadInputError(f"{each} have the same name. Uninstall one of those packages.")
    return found[0] if found else None


def load_plugin(plugin: EntryPoint) -> Any:
    try:
        return plugin.load()
    except Exception as error:  # Importing another package may raise anything.
        raise CaptureError(
            f"{describe(plugin)} can't be loaded ({type(error).__name__}: {error}). Install it again."
        ) from error


def describe(plugin: EntryPoint) -> str:
    """Its name, with its package and that package's version."""
    package = f" of {plugin.dist.name} {plugin.dist.version}" if plugin.dist else ""
    return f"'{plugin.name}'{package}"
