"""Cases that earlier runs held for changes to the same files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt

from aftershock.cases.model import Finding, PastRun, Reason, Signal
from aftershock.cases.records import Status, case_key
from aftershock.repo.diffs import FileChange
from aftershock.wording import counted

FAILED, ADDED, RAN = "failed", "added by hand", "ran"
# For the least overlap and for the same files. A plain run stays below the default threshold, or
# each selection would bring about the next.
SCORES = {FAILED: (60, 85), ADDED: (55, 75), RAN: (25, 45)}
FLAKY_SHARE = 0.55
# A regression and its fix make two changes of outcome. Twice that among the latest is flaky.
LATEST_RESULTS = 10
FLAKY_FLIPS = 4
DECISIVE = (Status.PASSED, Status.FAILED)


def match_history(runs: Sequence[PastRun], files: Sequence[FileChange]) -> Iterator[Finding]:
    """`runs` go from the oldest to the latest. A case gets one reason, from its strongest."""
    names = {path: file.path for file in files for path in (file.old_path, file.path)}
    strongest: dict[str, tuple[float, str, int]] = {}
    # By case: the runs that overlap.
    seen: dict[str, list[int]] = defaultdict(list)
    shared = [{names[path] for path in run.paths if path in names} for run in runs]
    for number, run in enumerate(runs):
        if not shared[number]:
            continue
        overlap = min(1, len(shared[number]) / sqrt(len(files) * len(run.paths)))
        for key, outcome in _outcomes(run).items():
            least, most = SCORES[outcome]
            score = least + (most - least) * overlap
            seen[key].append(number)
            if key not in strongest or score >= strongest[key][0]:
                strongest[key] = (score, outcome, number)
    flaky = _flaky(runs) if strongest else set()
    paths: dict[tuple[int, ...], list[str]] = {}
    for key, (score, outcome, number) in strongest.items():
        numbers = tuple(seen[key])
        if numbers not in paths:
            paths[numbers] = sorted(set().union(*(shared[each] for each in numbers)))
        detail = f"{outcome.capitalize()} in {runs[number].name}"
        detail += f", after a change to {_some(shared[number])}"
        if len(numbers) > 1:
            detail += f"; also in {counted(len(numbers) - 1, 'other run')}"
        if key in flaky:
            score, detail = score * FLAKY_SHARE, f"{detail}; it is flaky"
        facts = {"run": runs[number].name, "outcome": outcome, "flaky": key in flaky}
        yield key, Reason(Signal.HISTORY, round(score), detail, paths[numbers], facts)


def _some(paths: set[str]) -> str:
    return min(paths) if len(paths) == 1 else f"{len(paths):,} of these files"


def _outcomes(run: PastRun) -> dict[str, str]:
    def having(status: Status) -> Iterator[str]:
        return (case_key(each.case_id) for each in run.results if each.status == status)

    return (
        dict.fromkeys(having(Status.PASSED), RAN)
        | dict.fromkeys(map(case_key, run.added_by_hand), ADDED)
        | dict.fromkeys(having(Status.FAILED), FAILED)
    )


def _flaky(runs: Sequence[PastRun]) -> set[str]:
    """Cases that both passed and failed on one commit, or that keep changing their outcome."""
    results: dict[str, list[tuple[str | int, Status]]] = defaultdict(list)
    for number, run in enumerate(runs):
        for result in run.results:
            if result.status in DECISIVE:
                results[case_key(result.case_id)].append((run.commit or number, result.status))
    found = set()
    for key, series in results.items():
        latest = series[-LATEST_RESULTS:]
        flips = sum(first[1] != second[1] for first, second in pairwise(latest))
        if flips >= FLAKY_FLIPS or (flips and len(set(latest)) > len(dict(latest))):
            found.add(key)
    return found
