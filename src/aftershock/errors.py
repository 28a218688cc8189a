"""Why a command cannot go on."""

from collections.abc import Sequence


class UserError(Exception):
    """Something that the user can put right. The command line prints it and exits with 2."""

    def __init__(self, cause: str, remedy: str = "", output: Sequence[str] = ()) -> None:
        """`cause` has no final stop. `output` is what another program had to say."""
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.output = output
