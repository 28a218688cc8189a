"""Rank manual and automated test cases for a change. Plain records go in and come out."""
