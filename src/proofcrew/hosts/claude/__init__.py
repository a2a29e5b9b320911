"""crew inside Claude Code."""
