"""`aftershock serve` as a real process."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import httpx
import psycopg
from postgres_server import new_database

PASSWORD = "a long enough phrase"


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Server:
    def __init__(self, data, **variables):
        self.data, self.port = data, 0
        if "DATABASE_URL" not in variables:
            postgres = os.environ.get("AFTERSHOCK_TEST_DATABASE_URL", "")
            variables["DATABASE_URL"] = postgres and new_database(postgres)
        self.database = variables["DATABASE_URL"]
        own = ("DATABASE_URL", "AFTERSHOCK_SECRET_KEY")
        self.environment = {k: v for k, v in os.environ.items() if k not in own} | variables
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.terminate()
            process.communicate(timeout=60)

    def command(self, *words):
        process = subprocess.Popen(
            [sys.executable, "-m", "aftershock", *words, "--data", str(self.data)],
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def start(self, *flags):
        self.process = self.command("serve", f"--port={self.port}", *flags)
        self.url, self.port = re.search(
            r"(http://\S+:(\d+))/", self.process.stdout.readline()
        ).groups()
        return self

    def link(self):
        return self.process.stdout.readline().split()[-1]

    def kill(self, process):
        """With the git commands and readers that it started, as a power cut would."""
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def sql(self, query):
        if self.database:
            with psycopg.connect(self.database) as database:
                return database.execute(query).fetchall()
        with closing(sqlite3.connect(self.data / "aftershock.db", timeout=60)) as database:
            return database.execute(query).fetchall()

    def set_up(self, repository, **host):
        """Make the first administrator and a connected project, as a person would."""
        self.pages = httpx.Client(base_url=self.url, follow_redirects=True, timeout=120)
        link = self.link()
        self.pages.get(link)
        self.submit(link, username="root", password1=PASSWORD, password2=PASSWORD)
        self.submit("/admin/projects/new/", name="Shop")
        self.submit("/admin/repositories/new/", name="shop", url=str(repository), **host)
        self.submit("/projects/1/settings/impact/connect/", repository=1)
        self.token = re.search(r'id="secret">([^<]+)', self.submit("/account/", name="CI").text)[1]
        return self

    def add_webhook(self, **more):
        """Gives its address and its secret."""
        path = "/projects/1/settings/impact/1/webhook/"
        page = self.submit(path, on_pulls="on", on_base_pushes="on", **more).text
        return [re.search(rf'id="{name}">([^<]+)', page)[1] for name in ("address", "secret")]

    def submit(self, path, **fields):
        fields["csrfmiddlewaretoken"] = self.pages.cookies["aftershock_csrf"]
        return self.pages.post(path, data=fields).raise_for_status()

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        address = f"/api/v1/projects/1{path}"
        return self.pages.request(method, address, headers=headers, **options).raise_for_status()

    def finished(self, path):
        def look():
            found = self.api("GET", path).json()
            return (found["state"] not in ("queued", "running") and found) or time.sleep(0.2)

        return eventually(look)
