"""Depth, RGB and video renderers. Start at `protocols` for the interfaces and `factory` for their construction.

A camera frame has x forward, y left and z up, and depth is the x coordinate. A transform is a 3x4 matrix `[R | t]`. A
body pose is a position followed by a `wxyz` quaternion. Colors are RGB from 0 to 1, except in `uint8` images.
"""
