"""Charts over time, as SVG that stands in the page. The stylesheet colours them, so they follow the dark scheme."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Literal
from xml.etree.ElementTree import tostring

_WIDTH, _HEIGHT = 400, 190
_LABELS_BELOW = 5
_MOST_BARS = 45
"""More would be thin, and slow to draw, so they become an area."""
# The content policy allows no style or script in a page, and the rest serves only pygal's script.
_UNWANTED = ("defs", "desc", "title")


@dataclass(frozen=True)
class Chart:
    title: str
    summary: str
    """What a person who cannot see it is told."""
    shape: Literal["bars", "lines"]
    series: Mapping[str, Sequence[float | None]]
    written: Callable[[float], str]
    tone: str = ""
    """A class of the stylesheet, for other colours than the usual."""
    limit: float | None = None
    """Drawn as a line across."""

    @property
    def highest(self) -> float:
        columns = ([value or 0 for value in column] for column in zip(*self.series.values(), strict=True))
        return max(map(sum if self.shape == "bars" else max, columns), default=0)


def draw(chart: Chart, labels: Sequence[str]) -> str:
    """Return markup, in which all text is escaped. pygal loads with the first chart."""
    import pygal  # type: ignore[import-untyped]
    from pygal.etree import etree  # type: ignore[import-untyped]

    etree.to_etree()
    ticks = _ticks(max(chart.highest, chart.limit or 0), chart.written)
    if chart.limit:
        ticks = [tick for tick in ticks if abs(tick - chart.limit) > ticks[-1] / 8 or not tick] + [
            chart.limit
        ]
    is_dense = len(labels) > _MOST_BARS
    stacked = pygal.StackedLine if is_dense else pygal.StackedBar
    drawing = (stacked if chart.shape == "bars" else pygal.Line)(
        fill=chart.shape == "bars",
        width=_WIDTH,
        height=_HEIGHT,
        margin=6,
        margin_right=20,
        css=[],
        js=[],
        show_legend=False,
        range=(0, max(*ticks, chart.highest)),
        value_formatter=chart.written,
        x_labels=labels,
        x_labels_major=labels[:: -ceil(len(labels) / _LABELS_BELOW)],
        show_minor_x_labels=False,
        truncate_label=-1,
        y_labels=[{"value": tick, "label": chart.written(tick)} for tick in ticks],
        y_labels_major=[chart.limit or 0],
        dots_size=1.5,
        show_dots=not is_dense,
    )
    for name, values in chart.series.items():
        drawing.add(name, list(values))
    svg = drawing.render_tree()
    for parent in svg.iter():
        parent[:] = [child for child in parent if child.tag not in _UNWANTED and "style" not in child.attrib]
    svg.attrib = {"viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img", "aria-label": chart.summary}
    return tostring(svg, encoding="unicode")


def _ticks(highest: float, written: Callable[[float], str]) -> list[float]:
    """A few round values from zero up to the highest, each written differently."""
    size = 10 ** floor(log10(highest / 4))
    step = next(size * times for times in (1, 2, 5, 10) if size * times * 4 >= highest)
    if written(step) == written(0) or written(step) == written(2 * step):
        step = max(1, step)
    return [step * number for number in range(ceil(highest / step) + 1)]
