"""Turns coding CLIs into a team whose "done" is proved on one exact commit."""

__version__ = "0.1.0"
