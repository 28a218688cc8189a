"""GitLab, from its API and webhook documentation."""

from uuid import uuid4

from forge import BOT, DEVELOPER
from host_server import Reply, route
from standin import IDS, StandIn

PROJECT = "/api/v4/projects/team%2Fretail%2Fshop"
REQUEST = rf"{PROJECT}/merge_requests/(\d+)"
STATES = {"opened": ["open"], "all": ["open", "closed", "merged"]}
HOME = {"id": 1, "path_with_namespace": "team/retail/shop"}


def account(user):
    return {"id": IDS[user], "username": user, "name": user.title()}


class GitLabStandIn(StandIn):
    kind = "gitlab"
    git_paths = ("/team/retail/shop.git", "/contributor/shop.git")
    git_user = "oauth2"
    head_ref = "refs/merge-requests/{}/head"

    def job_variables(self, number):
        return {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": f"{self.origin}/api/v4",
            "CI_PROJECT_URL": f"{self.origin}/contributor/shop",
            "CI_MERGE_REQUEST_PROJECT_URL": self.url,
            "CI_MERGE_REQUEST_IID": str(number),
            "GITLAB_TOKEN": self.token,
        }

    def attributes(self, pull):
        """The project merges squashed commits by fast-forward, which makes no merge commit."""
        return {
            "id": 9000 + pull.number,
            "iid": pull.number,
            "title": pull.title,
            "state": pull.state.replace("open", "opened"),
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "merge_commit_sha": pull.merge if pull.style == "merge" else None,
        }

    def describe(self, pull):
        squashed = pull.merge if pull.style == "squash" else None
        more = {"author": account(pull.author), "sha": pull.head, "squash_commit_sha": squashed}
        return self.attributes(pull) | more

    def merge_there(self, number, style, delete_branch):
        """GitLab rebases the branch itself, and then fast-forwards."""
        if style == "rebase":
            pull = self.pulls[number]
            self.work.git("rebase", "-q", self.tips[pull.target], pull.head)
            self.publish({pull.branch: self.work.git("rev-parse", "HEAD")}, pull.fork)
        return super().merge_there(number, style.replace("rebase", "fast-forward"), delete_branch)

    @route("GET", PROJECT)
    def get_project(self, request):
        return HOME

    @route("GET", f"{PROJECT}/merge_requests")
    def list_requests(self, request):
        state = request.value("state", "all")
        found = [
            self.describe(pull)
            for pull in self.newest(*STATES.get(state, [state]))
            if request.value("search", "").lower() in pull.title.lower()
            and request.value("source_branch") in (None, pull.branch)
            and request.value("author_username") in (None, pull.author)
        ]
        return self.linked_page(request, found)

    @route("GET", REQUEST)
    def get_request(self, request, number):
        pull = self.pulls[int(number)]
        base = self.work.git("merge-base", pull.base, pull.head) if self.tips else pull.base
        refs = {"base_sha": base, "head_sha": pull.head, "start_sha": pull.base}
        return self.describe(pull) | {"diff_refs": refs}

    @route("GET", rf"{PROJECT}/repository/commits/(\w+)/merge_requests")
    def list_requests_of_commit(self, request, commit):
        return [self.describe(pull) for pull in self.pulls.values() if pull.head == commit]

    @route("GET", "/api/v4/user")
    def get_user(self, request):
        return account(BOT)

    @route("GET", f"{REQUEST}/notes")
    def list_notes(self, request, number):
        notes = [
            {"id": identity, "author": account(user), "body": text, "system": False}
            for identity, (user, text) in self.pulls[int(number)].comments.items()
        ]
        return self.linked_page(request, notes if request.value("sort") == "asc" else notes[::-1])

    @route("POST", f"{REQUEST}/notes")
    def post_note(self, request, number):
        text = request.json["body"]
        if len(text) > 1_000_000:
            return Reply(400, {"message": "Note is too long"})
        if "/close" in text.replace("\r", "").split("\n"):
            self.close_pull(int(number))
        return Reply(201, {"id": self.add_comment(number, BOT, text)})

    @route("PUT", rf"{REQUEST}/notes/(\d+)")
    def put_note(self, request, number, identity):
        return self.change_comment(self.pulls[int(number)].comments, identity, request.json["body"])

    @route("DELETE", rf"{REQUEST}/notes/(\d+)")
    def delete_note(self, request, number, identity):
        return self.change_comment(self.pulls[int(number)].comments, identity, None)

    @route("GET", f"{PROJECT}/issues")
    def list_issues(self, request):
        wanted = {*map(int, request.values("iids[]"))}
        found = [
            {"id": 9000 + n, "iid": n, "title": title, "state": "closed" if closed else "opened"}
            for n, (title, closed) in self.tickets.items()
            if n in wanted
        ]
        return self.linked_page(request, found)

    def pull_event(self, pull, what, old=""):
        action = {"opened": "open", "closed": "close", "merged": "merge"}.get(what, "update")
        more = {"action": action, "author_id": IDS[pull.author], "last_commit": {"id": pull.head}}
        if what == "pushed":
            more["oldrev"] = old
        moved = {"target_branch": {"previous": old, "current": pull.target}}
        return "Merge Request Hook", {
            "object_kind": "merge_request",
            "user": account(pull.author if what in ("opened", "pushed") else DEVELOPER),
            "project": HOME,
            "object_attributes": self.attributes(pull) | more,
            "changes": moved if what == "retargeted" else {},
        }

    def push_event(self, branch, before, after, forced):
        move = {"ref": f"refs/heads/{branch}", "before": before, "after": after}
        return "Push Hook", {"object_kind": "push", "project": HOME} | move

    def comment_event(self, pull):
        return "Note Hook", {"object_kind": "note", "project": HOME}

    def event_headers(self, name, secret, body):
        return {"X-Gitlab-Event": name, "Idempotency-Key": str(uuid4()), "X-Gitlab-Token": secret}
