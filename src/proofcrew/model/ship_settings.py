"""Settings for pull requests, loops, releases and notifications."""

from msgspec import Struct


class PrSettings(Struct, frozen=True):
    """`[pr]`."""


class LoopSettings(Struct, frozen=True):
    """`[loop]`."""


class ReleaseSettings(Struct, frozen=True):
    """`[release]`."""


class NotifySettings(Struct, frozen=True):
    """`[notify]`, which only the user's own settings may hold."""
