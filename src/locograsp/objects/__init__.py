"""Graspable objects: procedural generation, mesh import, object directories and shape descriptors."""
