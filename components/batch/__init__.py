"""The scenes of the Batch view."""
