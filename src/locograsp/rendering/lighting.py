"""The lighting model of our own shaders. MuJoCo's OpenGL and Warp renderers bring theirs."""

from typing import Any

from numba.extending import register_jitable

# A float, a NumPy array or a tensor. No single type describes how these combine under arithmetic.
type Intensity = Any


@register_jitable(inline="always")
def compute_illumination(ambient: Intensity, direct: Intensity, cosine: Intensity) -> Intensity:
    """Return the factor on a Lambertian surface's color. This runs in Numba kernels, on NumPy arrays and on tensors.

    Args:
        ambient: The intensity of the ambient light.
        direct: The intensity of the directional light.
        cosine: The cosine of the angle between the surface normal and the direction to that light. The caller sets it
            to 0 for a surface that the light should not reach.
    """
    return ambient + direct * cosine
