"""The change brief: stored facts through templates."""
