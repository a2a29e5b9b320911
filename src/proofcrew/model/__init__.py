"""Records, step requests and errors. Imports nothing else of ours."""
