"""Run tests on a developer's machine: for a commit, or on each save."""
