"""Put users' text into HTML."""

from html import escape

from aftershock.wording import printable


def text(value: str) -> str:
    return escape(printable(value))


def path(value: str) -> str:
    """Where room is short, the folder gives way before the name."""
    folder, slash, name = value.rpartition("/")
    return f'<span class="path"><span>{text(folder)}</span><b>{slash}{text(name)}</b></span>'
