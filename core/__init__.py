"""What a GIS analyst would do by hand, as plain functions."""
