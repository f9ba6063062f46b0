"""The synthetic sample town."""
