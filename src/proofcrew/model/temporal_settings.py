"""Settings for the Temporal engine."""

from msgspec import Struct


class TemporalSettings(Struct, frozen=True):
    """`[temporal]`."""
