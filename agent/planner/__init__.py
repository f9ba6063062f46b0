"""The built-in planner: a grammar over the vocabulary and the workspace's own names."""
