"""Parsing and rendering, with one lazily loaded module per command."""
