"""Settings for crew inside other tools' conversations."""

from msgspec import Struct


class ClaudeSettings(Struct, frozen=True):
    """`[claude]`: modes, delegation and the orchestrator prompt."""


class GuardSettings(Struct, frozen=True):
    """`[guard]`, which only the user's own settings may hold."""
