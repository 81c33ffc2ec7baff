"""Everything that computes, reads or caches. Never imports Dash or plotly."""
