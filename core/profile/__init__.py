"""District profiles: what the workspace says of a place, as units of evidence."""
