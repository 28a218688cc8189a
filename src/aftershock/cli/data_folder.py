"""Where the web application's commands find their data."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.web import startup


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        default=Path.home() / ".aftershock-server",
        metavar="DIR",
        help="for the secret key, the mirrors, and the database unless DATABASE_URL names one "
        "(default: ~/.aftershock-server)",
    )


def open_data(options: Namespace, public_url: str = "") -> None:
    """Only after this can the models be imported."""
    database = os.environ.get("DATABASE_URL", "")
    startup.configure(options.data, database_url=database, public_url=public_url)
    startup.migrate()
