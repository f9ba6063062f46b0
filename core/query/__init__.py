"""The query language, and the one engine that selects and totals features and patches."""
