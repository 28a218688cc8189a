"""A language model's opinion on the cases that the other signals leave undecided."""
