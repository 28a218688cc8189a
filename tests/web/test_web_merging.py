"""Two people editing the same thing."""

import re

import pytest
from web_site import text_of

from aftershock.web.models import User

CASE = {
    "title": "Settle a bill",
    "folder": "Shop > Billing",
    "tags": "smoke, money",
    "action": ["Confirm"],
    "expected": ["It is paid"],
}


def seen(page):
    return re.search(r'name="seen" value="([^"]+)"', page.text)[1]


def test_edits_to_different_fields_of_a_case_both_stay(site):
    key = site.case("C2").pk
    opened = seen(site.editor.get("edit_case", key))
    theirs = {"steps": [{"action": "Pay"}], "automated": True, "tags": ["a, b"]}
    site.editor.api("PATCH", f"/cases/{key}", theirs)
    # A link is made from either end.
    site.editor.api("PATCH", f"/cases/{site.case('C3').pk}", {"links": ["C2"]})
    site.editor.post("edit_case", key, **CASE | {"title": "Mine"}, seen=opened)
    case = site.viewer.api("GET", f"/cases/{key}")
    assert (case["title"], case["links"], case["tags"]) == ("Mine", ["C3"], ["a, b"])
    assert case["automated"] and [step["action"] for step in case["steps"]] == ["Pay"]


def test_edits_to_the_same_field_warn_once_and_keep_what_was_typed(site):
    key = site.case("C2").pk
    opened, mine = seen(site.editor.get("edit_case", key)), CASE | {"title": "Mine"}
    site.editor.api("PATCH", f"/cases/{key}", {"title": "Theirs"})
    page = site.editor.post("edit_case", key, **mine, seen=opened)
    assert "changed “Title” to 'Theirs' meanwhile" in text_of(page) and 'value="Mine"' in page.text
    assert site.case("C2").title == "Theirs"
    site.editor.post("edit_case", key, **mine, seen=seen(page))
    assert site.case("C2").title == "Mine"


@pytest.mark.parametrize(
    ("view", "field", "rest"),
    [
        ("edit_requirement", "title", {}),
        ("edit_run", "name", {}),
        ("ticket_page", "title", {}),
        ("edit_pin", "note", {}),
        ("project_settings", "name", {}),
        ("impact_settings", "threshold", {"ai_context": 16000, "ai_candidates": 150}),
        ("connection_settings", "scan_days", {"refresh_minutes": 60, "scan_commits": 300}),
    ],
)
def test_no_form_overwrites_another_unseen(site, view, field, rest):
    keys = {
        "edit_requirement": lambda: [site.project.requirements.create(title="Sums").pk],
        "edit_run": lambda: [site.run()],
        "ticket_page": lambda: [site.project.tickets.get().pk],
        "edit_pin": lambda: [site.pin("C1")["id"]],
        "connection_settings": lambda: [site.connection.pk],
    }.get(view, list)()
    opened = seen(site.administrator.get(view, *keys))
    site.administrator.post(view, *keys, **{field: 11}, **rest, seen=opened)
    page = site.administrator.post(view, *keys, **{field: 12}, **rest, seen=opened)
    assert "to '11' meanwhile" in text_of(page)


def test_a_form_left_open_does_not_give_a_user_back_their_access(site):
    root, address = site.root().client, f"/admin/users/{site.editor.user.pk}/"
    opened = seen(root.get(address))
    root.post(address, {"username": "editor", "seen": opened})
    root.post(address, {"username": "renamed", "is_active": "on", "seen": opened})
    assert not User.objects.get(username="renamed").is_active
