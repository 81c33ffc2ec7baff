"""The scenes of the Smooth view."""
