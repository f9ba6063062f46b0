"""The analyst: one pydantic-ai agent, its tools, and the built-in planner."""
