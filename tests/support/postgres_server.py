"""A real PostgreSQL on loopback, for as long as a `with running_postgres()` block lasts."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from services import program


@contextmanager
def running_postgres():
    """Gives the address of its first database."""
    # Debian keeps the server's programs off PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)
    control, password = program("pg_ctl", *map(str, installed)), secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path(folder, "password").write_text(password)
        options = {"cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")
            options |= {"user": "nobody", "group": 65534, "extra_groups": []}

        def run(*words):
            subprocess.run([control, "-D", "data", *words], **options)

        run("init", "-o", "-U tests -A scram-sha-256 --pwfile=password -E UTF8 --locale=C -N")
        run("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgres://tests:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("stop", "-m", "immediate")


def new_database(address):
    """The address of an empty one on the same server."""
    name = f"aftershock_{secrets.token_hex(6)}"
    with psycopg.connect(address, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return f"{address.rpartition('/')[0]}/{name}"
