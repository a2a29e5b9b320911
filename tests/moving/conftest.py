from tests.hosts.conftest import crew, snapshot

__all__ = ["crew", "snapshot"]
