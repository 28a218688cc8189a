"""GitHub Enterprise Server, from GitHub's OpenAPI descriptions of its REST API and its webhooks."""

import re
import shlex
from uuid import uuid4

from forge import BOT
from host_server import Reply, route
from standin import IDS, ZEROS, StandIn, hub_signature

REPOSITORY = "/api/v3/repos/team/shop"
STATES = {"open": ["open"], "closed": ["closed", "merged"], "all": ["open", "closed", "merged"]}
HOME = {"id": 1, "full_name": "team/shop"}


def login(user):
    """The token is an app's, as a workflow's is."""
    return f"{user}[bot]" if user == BOT else user


class GitHubStandIn(StandIn):
    kind = "github"
    git_user = "x-access-token"
    head_ref = "refs/pull/{}/head"

    def job_variables(self, number):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.origin,
            "GITHUB_API_URL": f"{self.origin}/api/v3",
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_REF": f"refs/pull/{number}/merge",
            "GITHUB_TOKEN": self.token,
        }

    def describe(self, pull):
        home = {"id": 2, "full_name": "contributor/shop"} if pull.fork else HOME
        return {
            "id": 9000 + pull.number,
            "number": pull.number,
            "title": pull.title,
            "user": {"login": pull.author, "id": IDS[pull.author]},
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-02T03:04:05Z" if pull.state == "merged" else None,
            "merge_commit_sha": pull.merge or "e" * 40,
            "head": {
                "ref": pull.branch,
                "label": f"x:{pull.branch}",
                "sha": pull.head,
                "repo": home,
            },
            "base": {"ref": pull.target, "sha": pull.base, "repo": HOME},
        }

    @route("GET", REPOSITORY)
    def get_repository(self, request):
        return HOME

    @route("GET", f"{REPOSITORY}/pulls")
    def list_pulls(self, request):
        pulls = self.newest(*STATES[request.value("state", "open")])
        return self.linked_page(request, [self.describe(pull) for pull in pulls])

    @route("GET", rf"{REPOSITORY}/pulls/(\d+)")
    def get_pull(self, request, number):
        return self.describe(self.pulls[int(number)])

    @route("GET", rf"{REPOSITORY}/commits/(\w+)/pulls")
    def list_pulls_of_commit(self, request, commit):
        if not self.bare.git("rev-parse", f"--disambiguate={commit}"):
            return Reply(422, {"message": f"No commit found for SHA: {commit}"})
        return [self.describe(p) for p in self.pulls.values() if commit in (p.head, p.merge)]

    @route("GET", "/api/v3/search/issues")
    def search(self, request):
        words = shlex.split(request.value("q").replace("'", ""))
        assert words[:2] == ["repo:team/shop", "is:pr"]
        pulls = self.newest(*STATES["all"])
        name, _, wanted = words[-1].partition(":")
        if name == "author" and wanted not in IDS:
            return Reply(422, {"message": "Validation Failed"})
        tests = {
            "in": lambda pull: words[-2].lower() in pull.title.lower(),
            "head": lambda pull: pull.branch.startswith(wanted),
            "author": lambda pull: pull.author == wanted,
        }
        found = [{"number": pull.number} for pull in pulls if tests[name](pull)]
        return self.linked_page(request, found, lambda items: {"items": items})

    @route("GET", "/api/v3/user")
    def get_user(self, request):
        return Reply(403, {"message": "Resource not accessible by integration"})

    @route("POST", "/api/graphql")
    def graphql(self, request):
        query = request.json["query"]
        if "viewer" in query:
            return {"data": {"viewer": {"login": login(BOT)}}}
        missing = {"type": "NOT_FOUND", "message": "Could not resolve"}
        if request.json["variables"] != {"owner": "team", "name": "shop"}:
            return {"data": {"repository": None}, "errors": [missing]}
        issues = {
            alias: self._issue(int(number), str.upper) if int(number) in self.tickets else None
            for alias, number in re.findall(r"(\w+):issue\(number:(\d+)\)", query)
        }
        errors = [missing for issue in issues.values() if not issue]
        return {"data": {"repository": issues}} | ({"errors": errors} if errors else {})

    @route("GET", rf"{REPOSITORY}/issues/(\d+)")
    def get_issue(self, request, number):
        if pull := self.pulls.get(int(number)):
            return {"title": pull.title, "state": "open", "pull_request": {"merged_at": None}}
        return self._issue(int(number), str)

    @route("GET", rf"{REPOSITORY}/issues/(\d+)/comments")
    def list_comments(self, request, number):
        found = [
            {"id": identity, "user": {"login": login(user)}, "body": text}
            for identity, (user, text) in self.pulls[int(number)].comments.items()
        ]
        return self.linked_page(request, found)

    @route("POST", rf"{REPOSITORY}/issues/(\d+)/comments")
    def post_comment(self, request, number):
        text = request.json["body"]
        return _too_long(text) or Reply(201, {"id": self.add_comment(number, BOT, text)})

    @route("PATCH", rf"{REPOSITORY}/issues/comments/(\d+)")
    def patch_comment(self, request, identity):
        text = request.json["body"]
        return _too_long(text) or self.change_comment(self._holding(identity), identity, text)

    @route("DELETE", rf"{REPOSITORY}/issues/comments/(\d+)")
    def delete_comment(self, request, identity):
        return self.change_comment(self._holding(identity), identity, None)

    def pull_event(self, pull, what, old=""):
        actions = {"pushed": "synchronize", "retargeted": "edited", "merged": "closed"}
        payload = {"action": actions.get(what, what), "number": pull.number, "repository": HOME}
        if what == "retargeted":
            payload["changes"] = {"base": {"ref": {"from": old}}}
        return "pull_request", payload | {"pull_request": self.describe(pull)}

    def push_event(self, branch, before, after, forced):
        flags = {"created": before == ZEROS, "deleted": after == ZEROS, "forced": forced}
        move = {"ref": f"refs/heads/{branch}", "before": before, "after": after}
        return "push", move | flags | {"repository": HOME}

    def comment_event(self, pull):
        return "issue_comment", {"action": "created", "issue": {}, "repository": HOME}

    def event_headers(self, name, secret, body):
        return {
            "X-GitHub-Event": name,
            "X-GitHub-Delivery": str(uuid4()),
            "X-Hub-Signature-256": hub_signature(secret, body),
        }

    def _issue(self, number, spell):
        title, closed = self.tickets[number]
        return {"number": number, "title": title, "state": spell("closed" if closed else "open")}

    def _holding(self, identity):
        return next((p.comments for p in self.pulls.values() if int(identity) in p.comments), {})


def _too_long(text):
    return len(text) > 65_536 and Reply(422, {"message": "Validation Failed"})
