"""The subcommands. Each parses, calls the engine, and renders."""
