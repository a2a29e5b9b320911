"""One function for each kind of stage."""
