"""Why an audit cannot go on."""

from collections.abc import Sequence


class AuditError(Exception):
    def __init__(self, cause: str, remedy: str, output: Sequence[str] = ()) -> None:
        """`output` is what another program had to say."""
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.output = output
