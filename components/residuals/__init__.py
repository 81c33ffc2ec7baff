"""The scenes of the Residuals view."""
