"""`crew import`: one reader for each tool, and one plan of what they found."""
