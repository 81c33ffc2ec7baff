"""State in, through analysis and components, page out."""
