"""Judging a commit by running things."""
