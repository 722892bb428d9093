"""The cases of `locograsp bench`. Each times the shipped code and its baseline in turn, after a warm-up."""
