"""Maps: their state, its edits and versions, drawing, and road generalisation."""
