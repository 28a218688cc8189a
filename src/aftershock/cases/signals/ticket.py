"""Cases that are linked to a ticket which the range's commits or pull request name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from aftershock.cases.catalog import Catalog
from aftershock.cases.model import Finding, Notice, NoticeKind, Reason, Signal
from aftershock.cases.tickets import named_keys, spellings
from aftershock.repo.commits import Commit, changes_of
from aftershock.repo.diffs import FileChange
from aftershock.repo.repository import Repository
from aftershock.wording import counted

SCORE = 95
MAX_COMMITS_READ = 2000


def linked_cases(catalog: Catalog, message: str, project: str) -> dict[str, list[str]]:
    """Each ticket in a message that has cases, with their ids."""
    found = {
        forms[0]: list(dict.fromkeys(case for form in forms for case in catalog.linked_to(form)))
        for forms in (spellings(key, project) for key in named_keys(message))
    }
    return {key: ids for key, ids in found.items() if ids}


def match_tickets(
    repository: Repository,
    catalog: Catalog,
    commits: Sequence[Commit],
    files: Sequence[FileChange],
    project: str,
) -> tuple[list[Finding], list[Notice]]:
    cases: dict[str, list[str]] = {}
    naming: dict[str, list[Commit]] = defaultdict(list)
    relevant = []
    for commit in commits:
        if linked := linked_cases(catalog, commit.message, project):
            relevant.append(commit)
            cases |= linked
            for key in linked:
                naming[key].append(commit)
    touched = _touched(repository, relevant[:MAX_COMMITS_READ], files)
    findings = []
    for key, found in naming.items():
        where = f"commit {found[0].id[:8]}" if len(found) == 1 else counted(len(found), "commit")
        paths = sorted({path for commit in found for path in touched.get(commit.id, ())})
        facts = {"ticket": key, "commits": [commit.id for commit in found]}
        reason = Reason(Signal.TICKET, SCORE, f"{key} is named in {where}", paths, facts)
        findings += [(case_id, reason) for case_id in cases[key]]
    if len(relevant) <= MAX_COMMITS_READ:
        return findings, []
    message = (
        f"{len(relevant):,} commits name linked tickets, and the files of only the newest "
        f"{MAX_COMMITS_READ:,} were read. The cases of the others are selected but cover no file"
    )
    return findings, [Notice(NoticeKind.TICKET_FILES, message)]


def match_title(
    catalog: Catalog, title: str, files: Sequence[FileChange], project: str
) -> Iterator[Finding]:
    """A team that squashes often names the ticket only there. It speaks for the whole change."""
    paths = [file.path for file in files]
    for key, ids in linked_cases(catalog, title, project).items():
        detail = f"{key} is named in the pull request's title"
        reason = Reason(Signal.TICKET, SCORE, detail, paths, {"ticket": key, "commits": []})
        yield from ((case_id, reason) for case_id in ids)


def _touched(
    repository: Repository, commits: Sequence[Commit], files: Sequence[FileChange]
) -> dict[str, set[str]]:
    """By commit, its files that still differ at the end of the range, under their last names."""
    names = {path: file.path for file in files for path in (file.old_path, file.path)}
    return {
        commit.id: {names[p] for each in changes for p in (each.old_path, each.path) if p in names}
        for commit, changes in zip(commits, changes_of(repository, commits), strict=True)
    }
