"""crew inside other tools: installing, hooks and diagnosis."""
