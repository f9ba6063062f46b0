"""Errors, settings, translations and roles."""
