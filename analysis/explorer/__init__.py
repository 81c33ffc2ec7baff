"""What the page asks of the analysis: an open data set, a view state, and the spaces that they define."""
