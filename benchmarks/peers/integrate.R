# Seurat's anchor integration of counts.mtx (genes x cells) over condition.txt: Rscript integrate.R GIVEN_DIR OUT_DIR
# Writes the seconds from the counts and of IntegrateLayers alone, and the integrated coordinates.
suppressPackageStartupMessages(library(Seurat))
options(future.globals.maxSize = Inf)
folders <- commandArgs(trailingOnly = TRUE)
counts <- as(Matrix::readMM(file.path(folders[1], "counts.mtx")), "CsparseMatrix")
dimnames(counts) <- list(paste0("gene", seq_len(nrow(counts))), paste0("cell", seq_len(ncol(counts))))
cells <- CreateSeuratObject(counts)
cells[["RNA"]] <- split(cells[["RNA"]], f = readLines(file.path(folders[1], "condition.txt")))
preparing <- system.time({
  cells <- FindVariableFeatures(NormalizeData(cells, verbose = FALSE), verbose = FALSE)
  cells <- RunPCA(ScaleData(cells, verbose = FALSE), verbose = FALSE)
})[["elapsed"]]
alone <- system.time(cells <- IntegrateLayers(cells, CCAIntegration, verbose = FALSE))[["elapsed"]]
cat(preparing + alone, alone, file = file.path(folders[2], "seconds.txt"))
points <- Embeddings(cells, "integrated.dr")[colnames(counts), 1:30]
write.table(points, file.path(folders[2], "points.txt"), row.names = FALSE, col.names = FALSE)
