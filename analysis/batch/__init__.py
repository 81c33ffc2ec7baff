"""kBET: does each neighbourhood hold the batches in the same shares as the whole data set?"""
