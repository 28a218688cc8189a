"""A real Gitea on loopback, for as long as a `with running_gitea()` block lasts."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import pytest
from forge import BOT, CONTRIBUTOR, DEVELOPER, Forge

PASSWORD = "only-for-tests"
SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[api]
; Short pages make a handful of pull requests enough to need paging.
MAX_RESPONSE_ITEMS = 5
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
# What the manual says that a token needs.
SCOPES = ["read:repository", "write:issue", "read:user"]


@contextmanager
def running_gitea():
    """Skips the test without Gitea, or fails it under AFTERSHOCK_REQUIRE_SERVICES=1."""
    if not (program := shutil.which("gitea")):
        required = os.environ.get("AFTERSHOCK_REQUIRE_SERVICES") == "1"
        (pytest.fail if required else pytest.skip)("gitea is not on PATH: see .ci/install-gitea")
    # Not under pytest's folders, which only their owner may enter.
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings, log = Path(folder, "app.ini"), Path(folder, "output.txt")
        settings.write_text(SETTINGS.format(folder=folder, port=port))
        # Gitea starts itself anew for each hook of each push. These make that cheaper.
        thrift = {"GOGC": "1000", "GOMAXPROCS": "1"}
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": os.environ["PATH"], **thrift}}
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            # Gitea refuses to run as root.
            for path in (folder, settings):
                shutil.chown(path, "nobody")
            options |= {"user": "nobody", "group": 65534, "extra_groups": []}
        command = [program, "--config", str(settings)]
        with log.open("wb") as output:
            process = subprocess.Popen([*command, "web"], stdout=output, stderr=output, **options)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
                _wait_until_up(client, process, log)
                account = [f"--username={BOT}", f"--password={PASSWORD}", "--email=b@example.com"]
                creation = ["admin", "user", "create", "--admin", "--must-change-password=false"]
                subprocess.run([*command, *creation, *account], check=True, **options)
                yield GiteaServer(client, Path(folder))
        finally:
            process.kill()
            process.wait()


def _wait_until_up(client, process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return client.get("/api/healthz")
        except httpx.TransportError:
            time.sleep(0.1)
    pytest.fail(f"Gitea did not start:\n{log.read_text()}")


class GiteaServer:
    """BOT is an administrator, so only Aftershock's own care keeps it from others' comments."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder
        self.origin = str(client.base_url).rstrip("/")
        self._numbers = count(1)
        for name in (DEVELOPER, CONTRIBUTOR):
            account = {"username": name, "password": PASSWORD, "email": f"{name}@example.com"}
            self.call(BOT, "POST", "admin/users", **account, must_change_password=False)
        self.token = self.call(BOT, "POST", f"users/{BOT}/tokens", name="a", scopes=SCOPES)["sha1"]

    def call(self, user, method, path, **content):
        for _ in range(300):
            answer = self.client.request(
                method, f"/api/v1/{path}", json=content or None, auth=(user, PASSWORD)
            )
            # A merge has to wait for the check for conflicts.
            if "try again later" not in answer.text:
                break
            time.sleep(0.2)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    @contextmanager
    def browser(self):
        """A client that is signed in to the pages, as DEVELOPER."""
        with httpx.Client(base_url=self.origin, timeout=60) as client:
            client.post("/user/login", data={"user_name": DEVELOPER, "password": PASSWORD})
            yield client

    def render(self, markdown):
        text = {"Text": markdown}
        page = self.client.post("/api/v1/markdown", json=text, auth=(BOT, PASSWORD))
        return page.raise_for_status().text

    def new_repository(self, folder):
        return GiteaRepository(self, f"shop-{next(self._numbers)}", folder)


class GiteaRepository(Forge):
    kind = "gitea"
    api_url = ""

    def __init__(self, server, name, folder):
        super().__init__(folder)
        self.server, self.name, self.token = server, name, server.token
        self.url = f"{server.origin}/{DEVELOPER}/{name}"
        self._forked = False
        server.call(DEVELOPER, "POST", "user/repos", name=name, private=True, default_branch="main")
        # This hook only guards refs/pull/ from pushes, and starts Gitea once for each ref.
        (server.folder / f"data/gitea-repositories/{DEVELOPER}/{name}.git/hooks/update").unlink()
        self.call("PUT", f"collaborators/{CONTRIBUTOR}", permission="read")

    def call(self, method, path, user=DEVELOPER, **content):
        return self.server.call(user, method, f"repos/{DEVELOPER}/{self.name}/{path}", **content)

    def push_address(self, fork):
        if fork and not self._forked:
            self._forked = self.call("POST", "forks", CONTRIBUTOR, name=self.name)
        user = CONTRIBUTOR if fork else DEVELOPER
        site = self.server.origin.replace("//", f"//{user}:{PASSWORD}@")
        return f"{site}/{user}/{self.name}.git"

    def open_pull(self, branch, title, fork=False, target="main"):
        user, head = (CONTRIBUTOR, f"{CONTRIBUTOR}:{branch}") if fork else (DEVELOPER, branch)
        return self.call("POST", "pulls", user, head=head, base=target, title=title)["number"]

    def merge_there(self, number, style, delete_branch):
        how = style.replace("fast-forward", "fast-forward-only")
        self.call("POST", f"pulls/{number}/merge", Do=how, delete_branch_after_merge=delete_branch)
        return self.call("GET", f"pulls/{number}")["base"]["ref"]

    def close_pull(self, number):
        self.call("PATCH", f"pulls/{number}", state="closed")

    def retarget(self, number, target):
        self.call("PATCH", f"pulls/{number}", base=target)

    def add_comment(self, number, user, text):
        self.call("POST", f"issues/{number}/comments", user, body=text)

    def comments(self, number):
        found = self.call("GET", f"issues/{number}/comments")
        return [(comment["user"]["login"], comment["body"]) for comment in found]

    def add_ticket(self, title, closed=False):
        return self.call("POST", "issues", title=title, closed=closed)["number"]

    def add_webhook(self, url, secret, content_type="json"):
        config = {"url": url, "secret": secret, "content_type": content_type}
        events = ["push", "pull_request", "delete"]
        self.call("POST", "hooks", type="gitea", active=True, config=config, events=events)
