"""crew in OpenClaw: three commands, the roles as agents, and a directive."""
