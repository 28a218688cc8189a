"""What tests do to a repository on a git host, whether the host is real or a stand-in."""

from abc import ABC, abstractmethod

from projects import Project

from aftershock.hosts.connection import Connection, Patience

QUICK = Patience(timeout=30, attempts=3, pause=0.001, longest_pause=2, git_timeout=60)
# The repository is DEVELOPER's, its fork is CONTRIBUTOR's, and the token is BOT's.
DEVELOPER, CONTRIBUTOR, BOT = "developer", "contributor", "aftershock-bot"


class Forge(ABC):
    """A private repository. Push to main first. Has `kind`, `url`, `api_url` and `token`."""

    def __init__(self, folder):
        self.work = Project(folder / "work")
        self.work.git("init", "-qb", "main")
        # The commit of each branch as it was last pushed.
        self.tips = {}

    @property
    def connection(self):
        return Connection(self.kind, self.url, self.token, api_url=self.api_url, patience=QUICK)

    def commit(self, parent, files, message="Change"):
        """Makes a commit locally. `parent` is a hash, or None for the first."""
        if parent:
            self.work.git("checkout", "-q", "--detach", parent)
        self.work.write(files).git("add", "-A")
        self.work.git("commit", "-qm", message, "--allow-empty")
        return self.work.git("rev-parse", "HEAD")

    def push(self, branch, files, message="Change", start=None, fork=False):
        """One commit on top of `start`, or else of the branch, or else of main. Gives its hash."""
        if not start and branch not in self.tips and "main" in self.tips:
            start = self.tips["main"]
        commit = self.commit(start or self.tips.get(branch), files, message)
        self.publish({branch: commit}, fork)
        return commit

    def publish(self, branches, fork=False):
        """Sets branches to local commits in one push, by force if need be. "" deletes one."""
        refspecs = [f"+{commit}:refs/heads/{name}" for name, commit in branches.items()]
        self.work.git("push", "-q", self.push_address(fork), *refspecs)
        self.tips |= branches

    def merge(self, number, style="merge", delete_branch=False):
        """The style is merge, squash, rebase or fast-forward. Gives the new tip of the target."""
        target = self.merge_there(number, style, delete_branch)
        self.work.git("fetch", "-q", self.push_address(False), f"refs/heads/{target}")
        self.tips[target] = self.work.git("rev-parse", "FETCH_HEAD")
        return self.tips[target]

    @abstractmethod
    def push_address(self, fork): ...

    @abstractmethod
    def merge_there(self, number, style, delete_branch):
        """Gives the name of the target branch."""

    @abstractmethod
    def open_pull(self, branch, title, fork=False, target="main"):
        """Gives its number."""

    @abstractmethod
    def close_pull(self, number): ...

    @abstractmethod
    def retarget(self, number, target): ...

    @abstractmethod
    def add_comment(self, number, user, text): ...

    @abstractmethod
    def comments(self, number):
        """Pairs of user and text, oldest first."""

    @abstractmethod
    def add_ticket(self, title, closed=False):
        """Gives its number."""

    @abstractmethod
    def add_webhook(self, url, secret):
        """From now on, events are delivered there with the host's usual scheme."""
