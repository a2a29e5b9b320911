"""`crew mcp`: crew as a handful of tools for any MCP client."""
