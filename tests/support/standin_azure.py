"""Azure DevOps Server, from Microsoft's REST specifications and service hook documentation."""

from uuid import uuid4

from forge import BOT
from host_server import Reply, route
from standin import IDS, StandIn, basic

PROJECT = "/tfs/Main/Retail%20Web"
REPOSITORY = f"{PROJECT}/_apis/git/repositories/shop"
PULL = rf"{REPOSITORY}/pullrequests/(\d+)"
STATES = {"active": "open", "completed": "merged", "abandoned": "closed"}
HOME = {"id": "4bc1", "name": "shop", "project": {"id": "6ce9", "name": "Retail Web"}}


def identity_of(user):
    return {"id": f"0000-{IDS[user]}", "displayName": user}


class AzureStandIn(StandIn):
    kind = "azure"
    git_paths = (f"{PROJECT}/_git/shop", "/tfs/Main/Forks/_git/shop")

    def __init__(self, folder):
        super().__init__(folder)
        self.thread_statuses = []

    def job_variables(self, number):
        return {
            "TF_BUILD": "True",
            "BUILD_REPOSITORY_PROVIDER": "TfsGit",
            "BUILD_REPOSITORY_URI": self.url.replace("//", "//Main@"),
            "BUILD_SOURCEBRANCH": f"refs/pull/{number}/merge",
            "SYSTEM_PULLREQUEST_PULLREQUESTID": str(number),
            "SYSTEM_ACCESSTOKEN": self.token,
        }

    def refusal(self, request):
        if request.headers["Authorization"] != basic("", self.token):
            return Reply(203, b"<html>Sign in</html>")
        if not request.value("api-version") and "connectionData" not in request.path:
            return Reply(400, {"message": "No api-version was supplied"})
        return None

    def keep_refs(self, pull):
        """Only a trial merge, and only while the pull request is active."""
        trial = ""
        if pull.state == "open":
            parents = ("-p", pull.base, "-p", pull.head)
            trial = self.work.git("commit-tree", *parents, "-m", "Trial", f"{pull.head}^{{tree}}")
        ref = f"refs/pull/{pull.number}/merge"
        self.work.git("push", "-q", self.push_address(False), f"+{trial}:{ref}")

    def describe(self, pull):
        data = {
            "repository": HOME,
            "pullRequestId": pull.number,
            "title": pull.title,
            "createdBy": identity_of(pull.author),
            "status": next(word for word, state in STATES.items() if state == pull.state),
            "sourceRefName": f"refs/heads/{pull.branch}",
            "targetRefName": f"refs/heads/{pull.target}",
            "lastMergeSourceCommit": {"commitId": pull.head},
            "lastMergeTargetCommit": {"commitId": pull.base},
            "lastMergeCommit": {"commitId": pull.merge or "e" * 40},
        }
        fork = {"id": "77aa", "name": "shop", "project": {"id": "88bb", "name": "Forks"}}
        source = {"forkSource": {"name": data["sourceRefName"], "repository": fork}}
        return data | (source if pull.fork else {})

    @route("GET", f"{REPOSITORY}/pullrequests")
    def list_pulls(self, request):
        status = request.value("searchCriteria.status", "active")
        found = [
            self.describe(pull)
            for pull in self.newest(*(STATES.values() if status == "all" else [STATES[status]]))
            if request.value("searchCriteria.sourceRefName") in (None, f"refs/heads/{pull.branch}")
        ]
        page = found[int(request.value("$skip", 0)) :][: int(request.value("$top", 101))]
        return {"value": page, "count": len(page)}

    @route("GET", PULL)
    def get_pull(self, request, number):
        return self.describe(self.pulls[int(number)])

    @route("POST", f"{REPOSITORY}/pullrequestquery")
    def query_pulls(self, request):
        [query] = request.json["queries"]
        assert query["type"] == "lastMergeCommit"
        pulls = [pull for pull in self.pulls.values() if pull.merge in query["items"]]
        return {"results": [{pull.merge: [self.describe(pull)] for pull in pulls}]}

    @route("GET", "/tfs/Main/_apis/connectionData")
    def get_connection(self, request):
        return {"authenticatedUser": identity_of(BOT)}

    @route("GET", f"{PULL}/threads")
    def list_threads(self, request, number):
        threads = [
            {"id": thread, "comments": [{"id": 1, "author": identity_of(user), "content": text}]}
            for thread, (user, text) in self.pulls[int(number)].comments.items()
        ]
        deleted = {"id": 1, "author": identity_of(BOT), "isDeleted": True}
        return {"value": [{"id": 1, "isDeleted": True, "comments": [deleted]}, *threads]}

    @route("POST", f"{PULL}/threads")
    def post_thread(self, request, number):
        [comment] = request.json["comments"]
        if len(comment["content"].encode("utf-16-le")) > 2 * 150_000:
            return Reply(400, {"message": "A discussion comment cannot be longer"})
        self.thread_statuses.append(request.json.get("status"))
        return {"id": self.add_comment(number, BOT, comment["content"])}

    @route("PATCH", rf"{PULL}/threads/(\d+)/comments/1")
    def patch_comment(self, request, number, thread):
        return self.change_comment(
            self.pulls[int(number)].comments, thread, request.json["content"]
        )

    @route("DELETE", rf"{PULL}/threads/(\d+)/comments/1")
    def delete_comment(self, request, number, thread):
        return self.change_comment(self.pulls[int(number)].comments, thread, None)

    @route("POST", f"{PROJECT}/_apis/wit/workitemsbatch")
    def get_work_items(self, request):
        numbers = request.json["ids"]
        if len(numbers) > 200:
            return Reply(400, {"message": "Too many work items"})
        if request.json.get("errorPolicy") != "omit" and {*numbers} - {*self.tickets}:
            return Reply(404, {"message": "Work item does not exist"})
        return {"value": [self._work_item(n) if n in self.tickets else None for n in numbers]}

    def pull_event(self, pull, what, old=""):
        name = "created" if what == "opened" else "updated"
        return _event(f"git.pullrequest.{name}", self.describe(pull))

    def push_event(self, branch, before, after, forced):
        update = {"name": f"refs/heads/{branch}", "oldObjectId": before, "newObjectId": after}
        return _event("git.push", {"refUpdates": [update], "repository": HOME})

    def comment_event(self, pull):
        name = "ms.vss-code.git-pullrequest-comment-event"
        return _event(name, {"pullRequest": self.describe(pull)})

    def event_headers(self, name, secret, body):
        return {"Authorization": basic("aftershock", secret)}

    def _work_item(self, number):
        title, closed = self.tickets[number]
        fields = {"System.Title": title, "System.State": "Closed" if closed else "Open"}
        return {"id": number, "fields": fields}


def _event(name, resource):
    return name, {"id": str(uuid4()), "eventType": name, "resource": resource}
