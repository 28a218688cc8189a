"""Record a Python process that a recorded test started. aftershock.pth calls `start`."""

import atexit
import marshal
import os

from aftershock.record.places import Places
from aftershock.record.recorder import CHILDREN_VARIABLE, Recorder
from aftershock.record.tracers import TracerUnavailable

SETUP_FILE = "setup"
_recorders: list[Recorder] = []


def start() -> None:
    # A virtual environment's .pth files can be read twice.
    if _recorders:
        return
    folder = os.environ[CHILDREN_VARIABLE]
    try:
        with open(os.path.join(folder, SETUP_FILE), "rb") as setup:
            root, copies = marshal.load(setup)
        recorder = Recorder(Places(root, copies), folder)
    except (OSError, EOFError, ValueError, TracerUnavailable):
        # A child that reports nothing makes its test run on any change.
        return
    _recorders.append(recorder)
    atexit.register(recorder.report_as_child)
