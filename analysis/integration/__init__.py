"""A space in which the cells of different batches or conditions meet."""
