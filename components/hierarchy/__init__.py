"""The scenes of the Hierarchy view."""
