"""The pick task of VBC: walk to a table, and lift an object from it."""
