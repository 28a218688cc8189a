"""Programs that some tests need, and that not every machine has."""

import os
import shutil

import pytest


def program(*names):
    """Skips the test without it, or fails it under AFTERSHOCK_REQUIRE_SERVICES=1."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    is_required = os.environ.get("AFTERSHOCK_REQUIRE_SERVICES") == "1"
    return (pytest.fail if is_required else pytest.skip)(f"{names[0]} is not on PATH")
