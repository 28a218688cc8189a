"""What a file is, judged by its path."""

import re
from fnmatch import translate
from functools import cache
from posixpath import basename, splitext


@cache
def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern) for pattern in patterns.lower().split()))


# In the order in which pytest looks for them.
PYTEST_CONFIGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
MANIFESTS = """
    *requirements*.txt *requirements*.in constraints*.txt poetry.lock Pipfile Pipfile.lock uv.lock
    pdm.lock pylock*.toml pixi.lock pixi.toml environment*.yml environment*.yaml conda-lock.yml
    .python-version MANIFEST.in uv.toml hatch.toml
"""
NATIVE = """
    *.c *.cc *.cpp *.cxx *.h *.hh *.hpp *.cu *.f *.f77 *.f90 *.pyx *.pxd *.pxi *.rs *.so *.pyd *.dll
    *.dylib Cargo.toml Cargo.lock CMakeLists.txt meson.build meson.options
"""
PROSE = """
    *.md *.markdown *.mdx *.rst *.adoc *.png *.jpg *.jpeg *.gif *.svg *.ico *.webp *.pdf *.cff
"""
# In capitals, with any ending. `news_item.html` and `authors.json` are data.
_PAPERS = (
    "README|LICEN[SC]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|CHANGES|HISTORY|NEWS"
    "|CODEOWNERS"
)
PAPER = rf"(?:{_PAPERS}).*|(?i:(?:{_PAPERS})(?:\.txt)?)"
TOOLING = """
    *.pyi py.typed .gitignore .gitattributes .gitmodules .gitkeep .git-blame-ignore-revs .mailmap
    .editorconfig .pre-commit-config.yaml .pre-commit-hooks.yaml .readthedocs.y*ml .gitlab-ci.yml
    .travis.yml *appveyor.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile *codecov.y*ml
    .coveragerc .flake8 *pylintrc *ruff.toml *mypy.ini pyrightconfig.json .isort.cfg mkdocs.y*ml
    renovate.json* .dockerignore .markdownlint* .yamllint* .prettier* .codespellrc Makefile justfile
    .coverage coverage.xml coverage.json *.lcov junit*.xml *.log *.orig *.rej
"""
SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".xml", ".env")
TEMPLATE_SUFFIXES = (".txt", ".html", ".j2", ".jinja", ".jinja2", ".sql", ".tmpl", ".tpl", ".md")
# Libraries look for these by themselves.
FOUND_UNNAMED = (".env", ".flaskenv")
REPORT_SUFFIXES = (".json", ".xml", ".html", ".md")
REPORT = (
    rb'\{\r?\n  "(?:impact_base|aftershock_report)"'
    rb'|<\?xml[^>]*><testsuites[^>]*><testsuite name="pytest"'
    rb"|(?:<!DOCTYPE html>\s*)?<!-- aftershock report -->"
)
TOOLING_FOLDERS = frozenset(
    {".github", ".gitlab", ".gitea", ".circleci", ".ci", ".devcontainer", ".vscode", ".idea"}
)
DOC_FOLDERS = frozenset({"doc", "docs", "changelog", "changelog.d", "changes", "newsfragments"})


def _named(path: str, patterns: str) -> bool:
    return _any_of(patterns).match(basename(path).lower()) is not None


def is_python(path: str) -> bool:
    return path.endswith(".py")


def is_manifest(path: str) -> bool:
    folders = path.split("/")[:-1]
    listed = "requirements" in folders and splitext(path)[1] in (".txt", ".in")
    return (listed or _named(path, MANIFESTS)) and not _in_docs_or_tooling(path)


def is_native(path: str) -> bool:
    return _named(path, NATIVE) and not _in_docs_or_tooling(path)


def is_resource(path: str) -> bool:
    is_code = is_python(path) or is_native(path)
    return not (is_code or is_manifest(path) or basename(path) in PYTEST_CONFIGS)


def is_report(content: bytes) -> bool:
    """Whether a file begins as our reports and their views do, or pytest's --junitxml."""
    return re.match(REPORT, content) is not None


def is_settings_file(path: str) -> bool:
    """Whether a file may hold the settings of the project's own code."""
    is_known = basename(path) in PYTEST_CONFIGS or is_tooling(path) or _in_docs_or_tooling(path)
    return path.endswith(SETTINGS_SUFFIXES) and not is_known


def is_template(path: str) -> bool:
    """Whether a file that holds no settings may yet name attributes or other files."""
    if path.partition("/")[0] in DOC_FOLDERS:
        return path.endswith(SETTINGS_SUFFIXES)
    is_paper = re.fullmatch(PAPER, basename(path)) is not None
    return path.endswith(TEMPLATE_SUFFIXES) and not (is_paper or is_tooling(path))


def is_prose(path: str) -> bool:
    is_paper = re.fullmatch(PAPER, basename(path)) is not None
    return is_paper or _named(path, PROSE) or path.partition("/")[0] in DOC_FOLDERS


def is_tooling(path: str) -> bool:
    return _named(path, TOOLING) or not TOOLING_FOLDERS.isdisjoint(path.split("/")[:-1])


def _in_docs_or_tooling(path: str) -> bool:
    return path.partition("/")[0] in DOC_FOLDERS | TOOLING_FOLDERS
