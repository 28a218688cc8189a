"""Jira Cloud and Jira Data Center."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from aftershock.hosts.connection import segment
from aftershock.hosts.errors import NotFound
from aftershock.hosts.model import Ticket
from aftershock.hosts.trackers import Tracker, batches

KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,254}-[0-9]{1,18}")
FIELDS = ["summary", "status"]


class _Jira(Tracker):
    takes_user = True

    def api_address(self) -> str:
        return f"{self.connection.api_url or self.url}/rest/api/2"

    def tickets(self, keys: Iterable[str]) -> dict[str, Ticket]:
        wanted = {key: key.upper() for key in keys if KEY.fullmatch(key)}
        found: dict[str, Ticket] = {}
        for batch in batches(sorted({*wanted.values()}), 100):
            path, query = self.bulk_request(batch)
            found |= self.api.send("POST", path, query, self._read_several)
        # A moved ticket came under its new key, with no word of the old one.
        for key in sorted({*wanted.values()} - found.keys()):
            with suppress(NotFound):
                found[key] = self.api.get(f"issue/{key}", self._read, {"fields": ",".join(FIELDS)})
        return {key: found[upper] for key, upper in wanted.items() if upper in found}

    @abstractmethod
    def bulk_request(self, keys: Sequence[str]) -> tuple[str, object]:
        """The path and the content."""

    def _read_several(self, answer: Any) -> dict[str, Ticket]:
        return {issue["key"]: self._read(issue) for issue in answer["issues"]}

    def _read(self, issue: Any) -> Ticket:
        key, fields = issue["key"], issue["fields"]
        url = f"{self.url}/browse/{segment(key)}"
        return Ticket(key, str(fields["summary"]), str(fields["status"]["name"]), url)


class JiraCloud(_Jira):
    name = "Jira Cloud"

    def bulk_request(self, keys: Sequence[str]) -> tuple[str, object]:
        return "issue/bulkfetch", {"issueIdsOrKeys": keys, "fields": FIELDS}


class JiraDataCenter(_Jira):
    name = "Jira Data Center"

    def bulk_request(self, keys: Sequence[str]) -> tuple[str, object]:
        listed = ", ".join(f'"{key}"' for key in keys)
        # With validation, one unknown key would fail the whole search.
        query = {"jql": f"key in ({listed})", "validateQuery": False}
        return "search", query | {"fields": FIELDS, "maxResults": len(keys)}
