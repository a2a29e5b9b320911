"""Spawning, sandbox, deadlines and locks."""
