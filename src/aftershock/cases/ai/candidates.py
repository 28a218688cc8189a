"""Which cases the model is asked about."""

from collections.abc import Mapping

from aftershock.cases.ai.settings import AiSettings
from aftershock.cases.catalog import Catalog
from aftershock.cases.records import Case


def split_cases(
    settings: AiSettings, catalog: Catalog, scores: Mapping[str, int], threshold: int
) -> tuple[list[Case], list[Case]]:
    """Those that are selected already, and those to rank. Both have the strongest first."""
    ranked = sorted(scores, key=lambda case_id: -scores[case_id])
    matched = list(filter(None, map(catalog.get, ranked)))
    selected = [case for case in matched if scores[case.id] >= threshold]
    undecided = matched[len(selected) :]
    unmatched = [case for case in catalog.cases if case.id not in scores]
    if len(catalog.cases) <= settings.small_project:
        return selected, undecided + unmatched
    folders = dict.fromkeys(tuple(case.folder) for case in matched)
    order = {folder: place for place, folder in enumerate(folders)}
    beside = [case for case in unmatched if tuple(case.folder) in order]
    beside.sort(key=lambda case: order[tuple(case.folder)])
    return selected, (undecided + beside)[: settings.max_candidates]
