"""The journal: runs, steps, events and questions in SQLite."""
