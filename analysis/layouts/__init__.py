"""Force-directed maps of the cell graph."""
