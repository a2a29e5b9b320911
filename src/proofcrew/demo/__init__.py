"""A sample project, and a scripted agent that works on it."""
