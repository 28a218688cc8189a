"""The stand-in for each kind of git host that cannot run here."""

from standin_azure import AzureStandIn
from standin_bitbucket import BitbucketStandIn
from standin_github import GitHubStandIn
from standin_gitlab import GitLabStandIn

STAND_INS = {
    stand_in.kind: stand_in
    for stand_in in (GitHubStandIn, GitLabStandIn, BitbucketStandIn, AzureStandIn)
}
