"""Charts as inline SVG, which needs no script and so shows in any phone's preview and in print."""

import io
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tokokita_assets.days import stretches

_INK, _MUTED, _GRID = "#0f766e", "#64748b", "#e2e8f0"
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "tokokita", "font.size": 10, "hatch.linewidth": 0.6}
# Not "M", which in Indonesia means a billion.
_UNITS = ((10**12, "tn"), (10**9, "bn"), (10**6, "mn"), (10**3, "k"))
_MOST_BARS = 62


def short_number(value: float) -> str:
    size, unit = next(((size, unit) for size, unit in _UNITS if value >= size), (1, ""))
    return f"{value / size:.3g}{unit}"


def daily_chart(days: Sequence[date], now: Sequence[Decimal | None], before: Sequence[Decimal | None]) -> str:
    """No user's text goes into a chart, so its markup can be trusted."""
    values, earlier = (
        np.array([np.nan if value is None else float(value) for value in row]) for row in (now, before)
    )
    positions = np.arange(len(days))
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.8, 2.6))
        axes = figure.add_axes((0.13, 0.12, 0.835, 0.85))
        if len(days) <= _MOST_BARS:
            axes.bar(positions, np.nan_to_num(values), 0.74, color=_INK)
        else:
            edges = np.arange(len(days) + 1) - 0.5
            axes.fill_between(
                edges, np.nan_to_num(np.append(values, 0)), step="post", color=_INK, linewidth=0
            )
        axes.plot(positions, earlier, color="#f59e0b", linewidth=1.4 if len(days) <= _MOST_BARS else 0.7)
        for unknown in stretches(day for day, value in zip(days, now, strict=True) if value is None):
            start = (unknown[0] - days[0]).days - 0.5
            axes.axvspan(
                start,
                start + len(unknown),
                facecolor="#f8fafc",
                edgecolor="#94a3b8",
                hatch="/////",
                linewidth=0,
            )

        ticks = positions[:: -(-len(days) // 5)]
        axes.set_xticks(ticks, [f"{days[at].day} {days[at]:%b}" for at in ticks])
        axes.set_xlim(-0.6, len(days) - 0.4)
        axes.set_ylim(0, max(np.nan_to_num([values, earlier]).max(), 1) * 1.08)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter(lambda value, _: short_number(value))
        axes.tick_params(length=0, colors=_MUTED, pad=5)
        axes.grid(axis="y", color=_GRID)
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        text = io.StringIO()
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))  # type: ignore[no-untyped-call]
    svg = text.getvalue()
    return re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.S)
