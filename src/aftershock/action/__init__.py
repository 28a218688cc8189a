"""The steps of the GitHub Action. They run from its checkout, in the project's Python."""
