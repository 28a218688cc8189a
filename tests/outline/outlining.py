"""Outlines of source that is written out in a test."""

from textwrap import dedent, indent

from aftershock.outline.build import build_outline
from aftershock.outline.diff import Difference


def outline_of(source):
    outline = build_outline(source if isinstance(source, bytes) else dedent(source).encode())
    assert not outline.failure
    return outline


def compare(old, new):
    return Difference(outline_of(old), outline_of(new))


def inside(header, source):
    return f"{header}\n{indent(source, '    ')}\n"


def starts(outline, indexes):
    return [outline.units[index].start for index in indexes]
