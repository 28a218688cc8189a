"""Cases from TestRail's XML export."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from aftershock.cases.formats import values
from aftershock.cases.formats.collecting import collected
from aftershock.cases.formats.headers import FIELDS
from aftershock.cases.formats.limits import check_depth
from aftershock.cases.formats.model import Field, Imported
from aftershock.cases.formats.rich_text import plain_text, plain_title
from aftershock.cases.formats.steps import steps_of
from aftershock.cases.formats.values import clean, distinct, one_line, shown
from aftershock.cases.formats.xml_tree import parse_xml
from aftershock.cases.records import Case, Step
from aftershock.errors import UserError

_CONTAINERS = ("suites", "suite", "sections", "section", "cases")
_OWN_TAGS = {"type": Field.AUTOMATED, "testrail_bdd_scenario": Field.STEPS}


def read_testrail_xml(name: str, content: bytes) -> Imported:
    root = parse_xml(name, content)
    if root.tag in ("testsuites", "testsuite"):
        raise UserError(f"{name} is not a TestRail export: it looks like JUnit results")
    if root.tag not in _CONTAINERS:
        raise UserError(
            f"{name} is not a TestRail export: its root is {shown(root.tag)}, and not 'suite'",
            "Export the cases as CSV or Excel.",
        )
    return collected(name, "TestRail XML", _cases(name, root))


def _cases(name: str, root: Element) -> Iterator[tuple[str, Case]]:
    pending: list[tuple[Element, tuple[str, ...]]] = [(root, ())]
    fields = dict(_OWN_TAGS)
    count = 0
    while pending:
        element, folder = pending.pop()
        if element.tag == "case":
            count += 1
            yield f"{name}, case {count}", _case(element, folder, fields)
        elif element.tag in _CONTAINERS:
            if element.tag == "section" and (section := clean(element.findtext("name", ""))):
                folder = (*folder, one_line(section))
                check_depth(name, len(folder))
            pending += [(child, folder) for child in reversed(element)]


def _case(element: Element, folder: tuple[str, ...], fields: dict[str, Field]) -> Case:
    """`fields` remembers the meaning of each tag."""
    texts: dict[Field, list[str]] = {field: [] for field in Field}
    separate: list[Element] = []
    for child in (*element, *element.iterfind("custom/*")):
        if child.tag not in fields:
            fields[child.tag] = FIELDS.get(values.word(child.tag), Field.IGNORED)
        if not len(child):
            texts[fields[child.tag]].append(clean(child.text or ""))
        elif child[0].tag == "step":
            separate += child
        else:
            # A choice holds its `id` beside its `value`, and a label its `title`.
            chosen = (part for part in child.iter() if part.tag != "id")
            texts[fields[child.tag]] += [clean(part.text or "") for part in chosen]

    steps = [step for step in map(_step, separate) if any(step)]
    action, expected, data = (
        "\n".join(distinct(map(plain_text, texts[field])))
        for field in (Field.STEPS, Field.EXPECTED, Field.DATA)
    )
    if action or expected or data:
        steps += steps_of([Step(action, expected, data)])
    references = texts[Field.TICKETS] + [clean(step.findtext("refs", "")) for step in separate]
    return Case(
        clean(element.findtext("id", "")),
        one_line(plain_title(clean(element.findtext("title", "")))),
        folder,
        distinct(values.split_lists(texts[Field.TAGS])),
        values.paragraphs(map(plain_text, texts[Field.DESCRIPTION])),
        tuple(steps),
        any(map(values.is_automated, texts[Field.AUTOMATED])),
        distinct(values.tickets(values.split_lists(references))),
        distinct(values.split_lists(texts[Field.LINKS])),
        values.duration(texts[Field.ESTIMATE]),
    )


def _step(element: Element) -> Step:
    parts = ("content", "expected", "additional_info")
    return Step(*(plain_text(clean(element.findtext(part, ""))) for part in parts))
