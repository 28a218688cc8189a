"""Jira Cloud and Jira Data Center, from Atlassian's REST references."""

import json
import re

from forge import QUICK
from host_server import Reply, Server, route
from standin import basic

from aftershock.hosts.connection import Connection

EMAIL = "bot@example.com"


class JiraStandIn(Server):
    token = "t0ken-of-jira"

    def __init__(self, kind="jira-cloud"):
        super().__init__()
        self.kind, self.cloud = kind, kind == "jira-cloud"
        self.url, self.user = f"{self.origin}/jira", EMAIL if self.cloud else ""
        # By key, pairs of summary and status.
        self.issues = {}
        # From the old key to the new.
        self.moved = {}

    @property
    def connection(self):
        return Connection(self.kind, self.url, self.token, self.user, patience=QUICK)

    def answer(self, request):
        right = basic(EMAIL, self.token) if self.cloud else f"Bearer {self.token}"
        if request.headers["Authorization"] != right:
            # It goes on as for a visitor, who sees nothing.
            return Reply(200, {"issues": []}, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"})
        return super().answer(request)

    @route("GET", "/jira/rest/api/2/issue/([^/]+)")
    def get_issue(self, request, key):
        key = self.moved.get(key.upper(), key.upper())
        summary, status = self.issues[key]
        return {"key": key, "fields": {"summary": summary, "status": {"name": status}}}

    @route("POST", "/jira/rest/api/2/issue/bulkfetch")
    def bulk_fetch(self, request):
        keys = request.json["issueIdsOrKeys"]
        if not self.cloud or len(keys) > 100:
            return Reply(400, {"errorMessages": ["Not possible"]})
        return {"issues": self._existing(request, keys), "issueErrors": []}

    @route("POST", "/jira/rest/api/2/search")
    def search(self, request):
        if self.cloud:
            return Reply(410, {"errorMessages": ["The requested API has been removed"]})
        keys = json.loads("[" + re.fullmatch(r"key in \((.*)\)", request.json["jql"])[1] + "]")
        found = self._existing(request, keys)
        if len(found) < len(keys) and request.json.get("validateQuery", True):
            return Reply(400, {"errorMessages": ["An issue with that key does not exist"]})
        return {"issues": found[: request.json.get("maxResults", 50)], "total": len(found)}

    def _existing(self, request, keys):
        known = self.issues.keys() | self.moved.keys()
        return [self.get_issue(request, key) for key in keys if key.upper() in known]
