"""Baselines store outlines, so what they hold must not change unnoticed."""

import zlib
from hashlib import sha256

from aftershock.outline.build import build_outline
from aftershock.outline.model import FORMAT

SOURCE = b'''
"""A module."""
import os.path
from . import sibling as other

LIMIT: int = 3
_cache = {}


class Box(other.Base):
    size = 0

    @property
    def label(self) -> str:
        if self.size not in _cache:
            _cache[self.size] = os.path.join("data/labels.json", "app.mail:send")
        return _cache[self.size]


if __name__ == "__main__":
    print(Box().label)
'''


def test_outlines_change_only_with_their_format():
    """If this fails, raise FORMAT and add a migration to the baseline's store."""
    stored = zlib.decompress(build_outline(SOURCE).to_bytes())
    assert (FORMAT, sha256(stored).hexdigest()[:16]) == (4, "98205a00526fa269")
