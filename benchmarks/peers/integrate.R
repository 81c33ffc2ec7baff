# Seurat's IntegrateLayers alone, on counts.mtx (genes x cells) and condition.txt in a folder. Prints its seconds.
suppressPackageStartupMessages(library(Seurat))
options(future.globals.maxSize = Inf)
folder <- commandArgs(trailingOnly = TRUE)[1]
counts <- as(Matrix::readMM(file.path(folder, "counts.mtx")), "CsparseMatrix")
dimnames(counts) <- list(paste0("gene", seq_len(nrow(counts))), paste0("cell", seq_len(ncol(counts))))
cells <- CreateSeuratObject(counts)
cells[["RNA"]] <- split(cells[["RNA"]], f = readLines(file.path(folder, "condition.txt")))
cells <- NormalizeData(cells, verbose = FALSE)
cells <- FindVariableFeatures(cells, verbose = FALSE)
cells <- RunPCA(ScaleData(cells, verbose = FALSE), verbose = FALSE)
cat(system.time(IntegrateLayers(cells, CCAIntegration, verbose = FALSE))[["elapsed"]])
