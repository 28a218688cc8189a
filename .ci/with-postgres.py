"""Run a command with AFTERSHOCK_TEST_DATABASE_URL naming a PostgreSQL that ends with it."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from postgres_server import running_postgres

os.environ["AFTERSHOCK_REQUIRE_SERVICES"] = "1"
with running_postgres() as address:
    os.environ["AFTERSHOCK_TEST_DATABASE_URL"] = address
    sys.exit(subprocess.call(sys.argv[1:]))
