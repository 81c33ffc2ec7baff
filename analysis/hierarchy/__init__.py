"""The nested stochastic block model."""
