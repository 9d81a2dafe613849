"""What every page shares: escaping, one stylesheet, and plots that need no network."""

import os
import zlib
from base64 import b64encode
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rig.display import number
from rig.model.clinic import Clinic
from rig.problems import Problem, in_words
from rig.report.ends import BOUND_KEY, ends_text, has_bound, part_text

if TYPE_CHECKING:
    from rig.analyses.analysis import Html


def render(template: str, **context: Any) -> str:
    """Fill a file of `templates/`. A whole page extends `base.html`. All text is escaped unless `Markup`."""
    return _environment().get_template(template).render(**context)


def filled(html: "Html", clinic: Clinic | None = None) -> Markup:
    """An analysis's section, or its page under the clinic's letterhead."""
    return Markup(render(html.template, **html.context, clinic=clinic))


def figure(data: list[dict[str, Any]], layout: dict[str, Any], height_px: int = 320) -> Markup:
    """A plot, from plotly's traces and layout as plain dicts; NumPy arrays and NaN are fine.

    The page must `{% set plots = true %}`. Plotly reads tags in its labels: pass users' text through `label`.
    """
    from plotly.io.json import to_json_plotly

    spec = to_json_plotly({"data": data, "layout": layout})
    return Markup('<div class="plot" style="height:{}px" data-figure="{}"></div>').format(height_px, spec)


def label(text: str) -> str:
    """A user's text as plotly will show it, letter for letter."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _css_text(html: Markup) -> Markup:
    """A page's text, to stand between quotes in a stylesheet."""
    return Markup("".join(c if c.isalnum() else f"\\{ord(c):06x} " for c in Markup(html).unescape()))


def _when(recorded: str | None) -> str:
    """An ISO date or time, to the minute."""
    return recorded[:16].replace("T", " ") if recorded else "on an unknown date"


@cache
def _asset(name: str) -> Markup:
    return Markup((files("rig.report") / "templates" / name).read_text(encoding="utf-8"))


@cache
def packed_plotly() -> Markup:
    """Zipped, it makes each of a study's hundreds of pages 3 MB smaller."""
    source = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return Markup(b64encode(zlib.compress(source, level=3)).decode())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("rig.report"), PackageLoader("rig.analyses", "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value.text if isinstance(value, Problem) else value,
    )
    environment.globals |= {
        "asset": _asset,
        "bound_key": BOUND_KEY,
        "ends": ends_text,
        "figure": figure,
        "part": part_text,
        "packed_plotly": packed_plotly,
        "version": version("surround-rig"),
    }
    environment.filters |= {"css_text": _css_text, "when": _when, "of": lambda key, table: table[key]}
    environment.filters["in_words"] = in_words
    environment.filters["number"] = lambda *figure: number(*figure).replace("-", "−")
    environment.tests["bounded"] = has_bound
    return environment


def relative_link(page: Path, folder: Path) -> str:
    """An href from a page in `folder`. On Windows, a `ValueError` across drives."""
    return quote(os.fsencode(Path(os.path.relpath(page, folder)).as_posix()))
