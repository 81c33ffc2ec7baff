"""From raw counts to principal components and a map, as Seurat 5 does it."""
