"""File names and commit messages may hold what no database takes as text."""

import json
import re
from typing import Any


def storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "?")


class StorableJson(json.JSONEncoder):
    def encode(self, value: Any) -> str:
        text = storable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
        if "\\u0000" not in text:
            return text
        return re.sub(r"\\u0000|\\.", lambda found: found[0].replace("\\u0000", "?"), text)
