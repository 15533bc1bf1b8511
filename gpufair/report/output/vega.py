"""Drawing a chart as a file, and the script that draws the charts in the page."""

from contextlib import suppress
from functools import cache

import vl_convert

from gpufair.core import InputError
from gpufair.core.files import replacing
from gpufair.formats.datasets import cache_folder
from gpufair.report.content.figure import Figure

_VEGA_LITE = "6.4"


def draw(figure: Figure, suffix: str) -> str | bytes:
    """Return a figure, with its menus at their defaults, as SVG or as PDF."""
    spec = figure.whole_spec()
    # A spoken description of every mark doubles a file's size, and a paper has no use for it.
    spec["config"] = {**spec["config"], "aria": False}
    svg = vl_convert.vegalite_to_svg(spec, _VEGA_LITE, allowed_base_urls=[])
    return vl_convert.svg_to_pdf(svg) if suffix == "pdf" else svg


@cache
def vega_script() -> str:
    """Return Vega and Vega-Lite as one script. Bundling takes longer than a small report does, so it is kept."""
    kept = cache_folder() / f"vega-lite-{_VEGA_LITE}-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle(vl_version=_VEGA_LITE)  # type: ignore[call-arg]
    with suppress(InputError), replacing(kept) as draft:
        draft.write_text(script, encoding="utf-8")
    return script
