"""Python source reduced to facts, and the difference between two versions of a file."""
