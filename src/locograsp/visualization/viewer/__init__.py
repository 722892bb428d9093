"""The live viewer, in which a person watches, drives and edits one simulated world in a browser."""
