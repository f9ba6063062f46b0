"""The toolsets. Arguments name things by name or id; results hold no coordinate, path or pixel."""
