"""All lasting state. What else the data folder holds, the secret key aside, can be made again."""

from aftershock.web.models.accounts import ApiToken, SignInAttempt, User
from aftershock.web.models.cases import Case, Requirement, Tag, Ticket, Upload
from aftershock.web.models.impact import Analysis, Baseline, Pin, Ranking, RemovedPin
from aftershock.web.models.jobs import Job
from aftershock.web.models.projects import Connection, Member, Project, Repository, Role
from aftershock.web.models.runs import Entry, Report, Result, Run

__all__ = [
    "Analysis",
    "ApiToken",
    "Baseline",
    "Case",
    "Connection",
    "Entry",
    "Job",
    "Member",
    "Pin",
    "Project",
    "Ranking",
    "RemovedPin",
    "Report",
    "Repository",
    "Requirement",
    "Result",
    "Role",
    "Run",
    "SignInAttempt",
    "Tag",
    "Ticket",
    "Upload",
    "User",
]
