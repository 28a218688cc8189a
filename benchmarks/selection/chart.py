"""Every figure as a dot, placed by how far it is from its target."""

import math
from collections.abc import Iterator
from html import escape

from benchmarks.selection.ratios import quotient
from benchmarks.selection.spelling import figure_text, limit_text
from benchmarks.selection.targets import ALL_PROJECTS, Target

WIDTH, TOP, ROW = 920, 78, 24
LIMITS_END, LEFT, RIGHT = 490, 520, 890
# The axis runs this many doublings to each side of the target.
DOUBLINGS = 4
INK, FAINT, GRID, MET, MISSED = "#1f2328", "#59636e", "#e4e7eb", "#0969da", "#d1570a"


def render(targets: list[Target]) -> str:
    rows = [target for target in targets if target.limit and target.figures]
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 50}" '
        f'width="{WIDTH}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12">',
        "<title>Each measure against its target</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 28, "Each measure against its target", extra='font-size="17" font-weight="bold"'),
        _text(16, 48, "One mark for each subject. Further left is better.", FAINT),
        _mark(LEFT, 44, is_met=True) + _text(LEFT + 10, 48, "met", FAINT),
        _mark(LEFT + 60, 44, is_met=False) + _text(LEFT + 70, 48, "not met", FAINT),
        *_axis(bottom),
        *(part for index, row in enumerate(rows) for part in _row(row, TOP + ROW * (index + 0.5))),
        "</svg>\n",
    ]
    return "\n".join(parts)


def position(multiple: float) -> float:
    """Figures beyond the axis sit at its ends."""
    doublings = math.log2(min(max(multiple, 2**-DOUBLINGS), 2**DOUBLINGS))
    return round(LEFT + (RIGHT - LEFT) * (doublings + DOUBLINGS) / (2 * DOUBLINGS), 1)


def _axis(bottom: int) -> Iterator[str]:
    for doublings in range(-DOUBLINGS, DOUBLINGS + 1):
        x, colour = position(2**doublings), GRID if doublings else INK
        label = f"1/{2**-doublings}" if doublings < 0 else f"{2**doublings}x"
        label = {-DOUBLINGS: f"≤{label}", 0: "target", DOUBLINGS: f"≥{label}"}.get(doublings, label)
        yield f'<path d="M{x} {TOP}V{bottom}" stroke="{colour}"/>'
        yield _text(x, bottom + 18, label, FAINT, 'text-anchor="middle"')
    caption = "The figure as a multiple of its target"
    yield _text(position(1), bottom + 38, caption, FAINT, 'text-anchor="middle"')


def _row(target: Target, y: float) -> Iterator[str]:
    yield _text(16, y + 4, target.title)
    yield _text(LIMITS_END, y + 4, limit_text(target), FAINT, 'text-anchor="end"')
    yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{GRID}"/>'
    for subject, figure in target.figures.items():
        if figure.estimate and subject != ALL_PROJECTS:
            pair = (figure.estimate.value, target.limit)
            x = position(quotient(*(reversed(pair) if target.is_minimum else pair)))
            tip = escape(f"{subject}: {figure_text(figure, target.unit)}")
            yield f"<g><title>{tip}</title>{_mark(x, y, bool(target.is_met(figure)))}</g>"


def _mark(x: float, y: float, is_met: bool) -> str:
    paint = f'fill="{MET if is_met else MISSED}" fill-opacity="0.8" stroke="white"'
    if is_met:
        return f'<circle cx="{x}" cy="{y}" r="5" {paint}/>'
    return f'<path d="M{x} {y - 6}l6 6l-6 6l-6 -6z" {paint}/>'


def _text(x: float, y: float, text: str, colour: str = INK, extra: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" {extra}>{escape(text)}</text>'
