"""One module per coding CLI: a call in, a reply out."""
