"""Cases that are linked to a strongly affected one."""

from collections.abc import Iterator, Mapping

from aftershock.cases.catalog import Catalog
from aftershock.cases.model import Finding, Reason, Signal
from aftershock.cases.records import Case

STRONG = 70
SHARE = 0.4


def match_related(catalog: Catalog, scores: Mapping[str, int], threshold: int) -> Iterator[Finding]:
    """A link counts both ways, and for one step only."""
    sources: dict[str, Case] = {}
    least = max(STRONG, threshold)
    for case in catalog.cases:
        for other in filter(None, map(catalog.get, case.links)):
            for source, target in ((case, other), (other, case)):
                score, known = scores.get(source.id, 0), sources.get(target.id)
                if source is not target and score >= (scores[known.id] + 1 if known else least):
                    sources[target.id] = source
    for case_id, source in sources.items():
        score = min(round(SHARE * scores[source.id]), threshold - 1)
        detail = f"Linked to {source.id}: {source.title}"
        yield case_id, Reason(Signal.RELATED, score, detail, (), {"case": source.id})
