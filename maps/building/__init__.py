"""From meshes, floor plans and rounds to a map."""
