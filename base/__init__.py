"""Errors, settings and translations."""
