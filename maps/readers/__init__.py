"""Readers of nav meshes and of triangle meshes."""
