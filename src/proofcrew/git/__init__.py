"""The repository, the pool of worktrees, and merges."""
