"""A plot as an image. It is narrow, so that its text can still be read on a phone."""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from fic.evaluation.report.plots import Plot, Point, Series
from fic.evaluation.wording import number

UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Creator": "fic report", "Date": None},
    "png": {"Software": "fic report"},
    "pdf": {"Creator": "fic report", "CreationDate": None},
}
"""The kinds of image, each with the metadata that lets the same plot have the same bytes."""

# They stay apart for readers who cannot tell red from green.
COLOURS = ("#8a94a0", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#332288", "#999933")
MARKERS = "osD^vP"
INK = "#1c2530"
WIDTH = 4.6
STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bc",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "fic",
}


def _label(text: object, width: int) -> str:
    """Without the control characters that XML forbids."""
    return textwrap.fill("".join(c if c.isprintable() else " " for c in str(text)), width)


def _colour(series: Series) -> str:
    """Grey is for the first base model alone."""
    return COLOURS[series.colour and 1 + (series.colour - 1) % (len(COLOURS) - 1)]


def _ends(point: Point) -> tuple[float, float]:
    value = point.value or 0
    return value if point.low is None else point.low, value if point.high is None else point.high


def _range(plot: Plot, room: float) -> tuple[float, float]:
    """From zero, and for rates up to one, so that a small difference looks small."""
    lows, highs = zip(*map(_ends, plot.points), strict=True)
    low, high = min(0, *lows), max(highs) if plot.along == "update" else max(1, *highs)
    return low, high + room * (high - low or 1)


def _bars(axes: Axes, plot: Plot, series: list[Series]) -> tuple[list[Any], float]:
    """Gives what stands for each series in the legend, and the height that the bars need."""
    handles, middles, y = {}, [], 0.0
    groups = list(dict.fromkeys(point.x for point in plot.points))
    labels = [_label(group, 24) for group in groups]
    for group, label in zip(groups, labels, strict=True):
        points = sorted((p for p in plot.points if p.x == group), key=lambda p: series.index(p.series))
        height = max(len(points), label.count("\n") + 1)
        middles.append(y + (height - 1) / 2)
        for place, point in enumerate(points):
            at, (low, high) = y + place + (height - len(points)) / 2, _ends(point)
            handles[point.series] = axes.barh(
                at,
                point.value or 0,
                0.88,
                color=_colour(point.series),
                alpha=0.35 if point.series.single_turn else 1,
            )
            axes.plot(
                [low, high], [at, at], "|-", color=INK, linewidth=0.9, markersize=4, markeredgewidth=0.9
            )
            text = "undefined" if point.value is None else number(point.value, plot.measure)
            axes.annotate(text, (max(high, 0), at), (4, 0), textcoords="offset points", va="center", size=8.5)
        y += height + 0.7
    axes.set_yticks(middles, labels)
    axes.set(
        xlim=_range(plot, 0.16),
        ylim=(y - 0.9, -0.8),
        xlabel=_label(f"{plot.measure}, with 95% intervals", 50),
    )
    axes.grid(axis="x")
    return [handles[name] for name in series], 0.2 * y + 0.5


def _lines(axes: Axes, plot: Plot, series: list[Series]) -> tuple[list[Any], float]:
    handles, places = [], sorted({point.x for point in plot.points})
    few = len(places) <= 20
    for line in series:
        points = sorted((point for point in plot.points if point.series == line), key=lambda point: point.x)
        xs, values = [p.x for p in points], [math.nan if p.value is None else p.value for p in points]
        colour, marker = _colour(line), MARKERS[line.colour % len(MARKERS)] if few else ""
        style, face = (":", "white") if line.single_turn else ("-", colour)
        handles += axes.plot(xs, values, style, color=colour, marker=marker, ms=4, mfc=face, clip_on=False)
        defined = [point for point in points if point.value is not None and point.low is not None]
        if defined:
            xs, (lows, highs) = [p.x for p in defined], zip(*map(_ends, defined), strict=True)
            if len(defined) > 1:
                axes.fill_between(xs, lows, highs, color=colour, alpha=0.1, linewidth=0)
            else:
                axes.vlines(xs, lows, highs, color=colour, alpha=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(ylim=_range(plot, 0.04), xlabel=_label(plot.along, 50), ylabel=_label(plot.measure, 30))
    axes.grid(axis="y")
    return handles, 2.6


def draw(plot: Plot, kind: str = "svg") -> bytes:
    series, image = list(dict.fromkeys(point.series for point in plot.points)), io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts
        figure = Figure(layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06))
        handles, height = (_lines if plot.along else _bars)(figure.add_subplot(), plot, series)
        title = _label(plot.title, 46)
        figure.suptitle(title, x=0.02, ha="left", size=11, weight="bold")
        labels = [_label(line.name, 52) for line in series]
        columns = max(1, min(3, 62 // (max(map(len, labels)) + 6)))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.2)
        legend = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
        height += 0.2 + 0.25 * (title.count("\n") + 1) + 0.2 * legend
        figure.set_size_inches(WIDTH, height)
        figure.savefig(image, format=kind, dpi=240, metadata=UNDATED[kind])
    return image.getvalue()
