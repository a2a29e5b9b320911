"""Pure decisions on commands, paths and keywords."""
