"""Views of a decision."""
