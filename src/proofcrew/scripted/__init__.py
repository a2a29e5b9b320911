"""A scripted model on loopback, for driving the real CLIs without a vendor. Standard library only."""
