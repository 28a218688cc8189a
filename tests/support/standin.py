"""What the stand-ins for git hosts share: real git repositories over HTTP, and their state.

Each subclass speaks one host's API, as far as Aftershock uses it, from its published specification.
"""

import hmac
import json
import os
import subprocess
import urllib.request
from abc import abstractmethod
from base64 import b64encode
from dataclasses import dataclass, field
from itertools import count

from forge import CONTRIBUTOR, DEVELOPER, Forge
from host_server import Reply, Server
from projects import PLAIN_GIT, Project

ZEROS = "0" * 40
IDS = {DEVELOPER: 11, CONTRIBUTOR: 12, "aftershock-bot": 13}


def basic(user, password):
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def hub_signature(secret, body):
    return "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()


@dataclass
class Pull:
    number: int
    title: str
    branch: str
    target: str
    fork: bool
    head: str
    # The target's tip when the head last moved, or just before the merge.
    base: str
    state: str = "open"
    style: str = ""
    merge: str = ""
    # By id, pairs of user and text.
    comments: dict = field(default_factory=dict)

    @property
    def author(self):
        return CONTRIBUTOR if self.fork else DEVELOPER


class StandIn(Server, Forge):
    token = "t0ken-of-the-stand-in"
    api_url = ""
    # The most that one page holds, whatever is asked for.
    page_size = 5
    # The paths of the repository and of its fork, as git asks for them.
    git_paths = ("/team/shop.git", "/contributor/shop.git")
    git_user = ""
    # The ref that the host keeps for a pull request's head, if any.
    head_ref = ""

    def __init__(self, folder):
        Forge.__init__(self, folder)
        Server.__init__(self)
        self.url = self.origin + self.git_paths[0].removesuffix(".git")
        self.bare, self.fork = Project(folder / "shop.git"), Project(folder / "fork.git")
        for repository in (self.bare, self.fork):
            repository.git("init", "-q", "--bare", "-b", "main", "--template=")
        self.pulls, self.tickets, self.webhooks = {}, {}, []
        self.numbers, self.ids = count(1), count(101)

    def push_address(self, fork):
        return str((self.fork if fork else self.bare).root)

    def publish(self, branches, fork=False):
        before = {name: self.tips.get(name) or ZEROS for name in branches}
        super().publish(branches, fork)
        for name, commit in branches.items():
            if not fork:
                self._announce_push(name, before[name], commit or ZEROS)
            for pull in self.pulls.values():
                if commit and (pull.branch, pull.fork, pull.state) == (name, fork, "open"):
                    old, pull.head, pull.base = pull.head, commit, self.tips[pull.target]
                    self.keep_refs(pull)
                    self.deliver(*self.pull_event(pull, "pushed", old))

    def keep_refs(self, pull):
        if self.head_ref:
            ref = self.head_ref.format(pull.number)
            self.work.git("push", "-q", self.push_address(False), f"+{pull.head}:{ref}")

    def open_pull(self, branch, title, fork=False, target="main"):
        pull = self.note_pull(branch, title, fork, target)
        self.keep_refs(pull)
        self.deliver(*self.pull_event(pull, "opened"))
        return pull.number

    def note_pull(self, branch, title, fork=False, target="main"):
        """Only for the API, with no work in git."""
        head, base = (self.tips.get(name, "a" * 40) for name in (branch, target))
        pull = Pull(next(self.numbers), title, branch, target, fork, head, base)
        self.pulls[pull.number] = pull
        return pull

    def merge_there(self, number, style, delete_branch):
        pull, git = self.pulls[number], self.work.git
        pull.base = self.tips[pull.target]
        message = self.merge_message(pull)
        git("checkout", "-q", "--detach", pull.base)
        if style == "squash":
            git("merge", "-q", "--squash", pull.head)
            git("commit", "-qm", message)
        elif style == "rebase":
            git("cherry-pick", f"{pull.base}..{pull.head}")
        else:
            git("merge", "-qm", message, "--no-ff" if style == "merge" else "--ff-only", pull.head)
        pull.state, pull.style, pull.merge = "merged", style, git("rev-parse", "HEAD")
        self.publish({pull.target: pull.merge})
        self.keep_refs(pull)
        self.deliver(*self.pull_event(pull, "merged"))
        if delete_branch:
            self.publish({pull.branch: ""}, pull.fork)
        return pull.target

    def merge_message(self, pull):
        return f"{pull.title} (#{pull.number})"

    def close_pull(self, number):
        self.pulls[number].state = "closed"
        self.deliver(*self.pull_event(self.pulls[number], "closed"))

    def retarget(self, number, target):
        pull = self.pulls[number]
        old, pull.target, pull.base = pull.target, target, self.tips[target]
        self.deliver(*self.pull_event(pull, "retargeted", old))

    def add_comment(self, number, user, text):
        identity = next(self.ids)
        self.pulls[int(number)].comments[identity] = (user, text)
        self.deliver(*self.comment_event(self.pulls[int(number)]))
        return identity

    def change_comment(self, comments, identity, text):
        """As an administrator, who may change anyone's. None deletes it."""
        user, _ = comments[int(identity)]
        if text is None:
            del comments[int(identity)]
            return Reply(204)
        comments[int(identity)] = (user, text)
        return {"id": int(identity)}

    def comments(self, number):
        return list(self.pulls[number].comments.values())

    def add_ticket(self, title, closed=False):
        number = next(self.numbers)
        self.tickets[number] = (title, closed)
        return number

    def add_webhook(self, url, secret):
        self.webhooks.append((url, secret))

    def deliver(self, name, payload):
        for url, secret in self.webhooks:
            headers, body = self.delivery(name, payload, secret)
            urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=60).close()

    def delivery(self, name, payload, secret):
        """The headers and the body, with a new delivery id each time."""
        body = json.dumps(payload).encode()
        return {"Content-Type": "application/json"} | self.event_headers(name, secret, body), body

    def newest(self, *states):
        return [pull for pull in reversed(self.pulls.values()) if pull.state in states]

    def page(self, request, items, size):
        """One page of the items, and the address of the next if there is one."""
        size, number = min(int(size), self.page_size), int(request.value("page", 1))
        onward = f"{self.origin}{request.path}?{request.query_with(page=number + 1)}"
        return items[(number - 1) * size : number * size], number * size < len(items) and onward

    def linked_page(self, request, items, wrap=list):
        items, onward = self.page(request, items, request.value("per_page", 20))
        return Reply(200, wrap(items), {"Link": f'<{onward}>; rel="next"'} if onward else {})

    def answer(self, request):
        for path, repository in zip(self.git_paths, (self.bare, self.fork), strict=True):
            if request.path.startswith(f"{path}/"):
                return self._serve_git(request, repository, request.path.removeprefix(path))
        return self.refusal(request) or super().answer(request)

    def refusal(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply(401, {"message": "Bad credentials"})
        return None

    @abstractmethod
    def pull_event(self, pull, what, old=""):
        """Its name and payload. `what` is opened, pushed, retargeted, closed or merged."""

    @abstractmethod
    def push_event(self, branch, before, after, forced): ...

    @abstractmethod
    def comment_event(self, pull): ...

    @abstractmethod
    def event_headers(self, name, secret, body): ...

    def _announce_push(self, branch, before, after):
        if self.webhooks:
            moved = ZEROS not in (before, after)
            forced = moved and self.work.git("merge-base", before, after) != before
            self.deliver(*self.push_event(branch, before, after, forced))

    def _serve_git(self, request, repository, path):
        if request.headers.get_all("Authorization") != [basic(self.git_user, self.token)]:
            return Reply(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
        variables = PLAIN_GIT | {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(repository.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": request.query_string,
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)
