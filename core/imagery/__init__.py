"""Opening, cataloguing and preparing imagery."""
