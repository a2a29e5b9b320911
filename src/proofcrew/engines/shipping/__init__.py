"""Pull requests, releases and reports to the maintainers."""
