"""The HTTP API, which the dashboard's server offers under /api."""
