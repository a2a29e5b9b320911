"""The dashboard and the reports: view models, and the templates and server that show them."""
