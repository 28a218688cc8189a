"""Test impact analysis for pytest.

PYTEST_DONT_REWRITE: a recorded child imports this package before pytest can, and pytest would warn.
"""
