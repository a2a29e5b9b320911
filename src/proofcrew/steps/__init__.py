"""The effects that run logic asks for. Each may safely happen twice."""
