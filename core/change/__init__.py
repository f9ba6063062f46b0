"""From two dates of imagery to patches."""
