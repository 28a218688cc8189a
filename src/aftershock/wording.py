"""How counts, times and users' text are put into messages."""

PREFIX = "aftershock: "


def printable(text: str) -> str:
    """A file name must not move the cursor or start a line of its own."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{3 if seconds < 0.1 else 2}f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest}s"
