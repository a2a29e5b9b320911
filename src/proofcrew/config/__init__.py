"""Reading settings, roles, recipes and plans."""
