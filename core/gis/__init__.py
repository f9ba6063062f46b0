"""Vector layers and measuring."""
