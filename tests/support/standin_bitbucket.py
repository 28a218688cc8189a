"""Bitbucket Cloud, from its OpenAPI description and its webhook documentation."""

import json
import re
from uuid import uuid4

from forge import BOT
from host_server import Reply, route
from standin import ZEROS, StandIn, basic, hub_signature

REPOSITORY = "/2.0/repositories/team/shop"
PULL = rf"{REPOSITORY}/pullrequests/(\d+)"
STATES = {"OPEN": "open", "MERGED": "merged", "DECLINED": "closed", "SUPERSEDED": "superseded"}
HOME = {"full_name": "team/shop"}
EMAIL = "bot@example.com"


class BitbucketStandIn(StandIn):
    """The token is an access token, until `use_api_token` is called."""

    kind = "bitbucket"
    git_user = "x-token-auth"
    personal = False

    @property
    def api_url(self):
        return f"{self.origin}/2.0"

    def use_api_token(self):
        self.personal, self.git_user = True, "x-bitbucket-api-token-auth"
        return EMAIL

    def refusal(self, request):
        right = basic(EMAIL, self.token) if self.personal else f"Bearer {self.token}"
        return request.headers["Authorization"] != right and _error(401, "Token is invalid")

    def account(self, user):
        if user.endswith("-bot") and not self.personal:
            return {"type": "app_user", "uuid": f"{{{user}}}", "display_name": user}
        return {"type": "user", "uuid": f"{{{user}}}", "nickname": user}

    def merge_message(self, pull):
        return f"Merged in {pull.branch} (pull request #{pull.number})"

    def describe(self, pull):
        def end(branch, commit, repository):
            short = {"hash": commit[:12]}
            return {"branch": {"name": branch}, "commit": short, "repository": repository}

        home = {"full_name": "contributor/shop"} if pull.fork else HOME
        return {
            "id": pull.number,
            "title": pull.title,
            "author": self.account(pull.author),
            "state": next(word for word, state in STATES.items() if state == pull.state),
            "source": end(pull.branch, pull.head, home),
            "destination": end(pull.target, pull.base, HOME),
            "merge_commit": {"hash": pull.merge[:12]} if pull.merge else None,
        }

    def values(self, request, items, most):
        if int(request.value("pagelen", 10)) > most:
            return _error(400, "Invalid pagelen")
        items, onward = self.page(request, items, request.value("pagelen", 10))
        return {"values": items} | ({"next": onward} if onward else {})

    @route("GET", f"{REPOSITORY}/pullrequests")
    def list_pulls(self, request):
        pulls = self.newest(*(STATES[word] for word in request.values("state") or ["OPEN"]))
        found = [self.describe(pull) for pull in pulls]
        if query := request.value("q"):
            found = [data for data in found if _fits(data, query)]
        return self.values(request, found, 50)

    @route("GET", PULL)
    def get_pull(self, request, number):
        return self.describe(self.pulls[int(number)])

    @route("GET", rf"{REPOSITORY}/commit/(\w+)")
    def get_commit(self, request, commit):
        if not self.bare.git("rev-parse", f"--disambiguate={commit}"):
            return _error(404, "Commit not found")
        return {"hash": commit, "message": self.bare.git("log", "-1", "--format=%B", commit)}

    @route("GET", "/2.0/user")
    def get_user(self, request):
        return self.account(BOT) if self.personal else _error(403, "Not for this kind of token")

    @route("GET", f"{PULL}/comments")
    def list_comments(self, request, number):
        found = [
            {"id": identity, "user": self.account(user), "content": {"raw": text}, "deleted": False}
            for identity, (user, text) in self.pulls[int(number)].comments.items()
        ]
        return self.values(request, found, 100)

    @route("POST", f"{PULL}/comments")
    def post_comment(self, request, number):
        return Reply(201, {"id": self.add_comment(number, BOT, request.json["content"]["raw"])})

    @route("PUT", rf"{PULL}/comments/(\d+)")
    def put_comment(self, request, number, identity):
        comments = self.pulls[int(number)].comments
        if comments[int(identity)][0] != BOT:
            return _error(403, "You cannot edit this comment")
        return self.change_comment(comments, identity, request.json["content"]["raw"])

    @route("DELETE", rf"{PULL}/comments/(\d+)")
    def delete_comment(self, request, number, identity):
        return self.change_comment(self.pulls[int(number)].comments, identity, None)

    def pull_event(self, pull, what, old=""):
        name = {"opened": "created", "merged": "fulfilled", "closed": "rejected"}.get(what)
        payload = {"pullrequest": self.describe(pull), "repository": HOME}
        return f"pullrequest:{name or 'updated'}", payload

    def push_event(self, branch, before, after, forced):
        old, new = (
            None
            if commit == ZEROS
            else {"type": "branch", "name": branch, "target": {"hash": commit}}
            for commit in (before, after)
        )
        change = {"old": old, "new": new, "created": not old, "closed": not new, "forced": forced}
        return "repo:push", {"push": {"changes": [change]}, "repository": HOME}

    def comment_event(self, pull):
        return "pullrequest:comment_created", self.pull_event(pull, "")[1]

    def event_headers(self, name, secret, body):
        signature = hub_signature(secret, body)
        return {"X-Event-Key": name, "X-Request-UUID": str(uuid4()), "X-Hub-Signature": signature}


def _error(status, message):
    return Reply(status, {"type": "error", "error": {"message": message}})


def _fits(data, query):
    """The part of the filter language that joins groups of alternatives with AND."""
    term = r'([\w.]+) ([~=]) ("(?:[^"\\]|\\.)*")'
    assert re.fullmatch(r"\(T( OR T)*\)( AND \(T( OR T)*\))*", re.sub(term, "T", query)), query

    def verdict(found):
        value = data
        for step in found[1].split("."):
            value = value[step]
        wanted = json.loads(found[3])
        return (
            "y"
            if (wanted.lower() in value.lower() if found[2] == "~" else wanted == value)
            else "n"
        )

    return all("y" in group for group in re.sub(term, verdict, query).split(" AND "))
