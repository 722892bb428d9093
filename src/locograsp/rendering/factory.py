"""Selects the renderer that runs on a simulator's device."""

from collections.abc import Sequence

from torch import Tensor

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.appearance import BodyClasses
from locograsp.rendering.numba_depth import NumbaDepthRenderer
from locograsp.rendering.numba_rgb import NumbaRgbRenderer
from locograsp.rendering.protocols import DepthRenderer, RgbRenderer
from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator


def create_depth_renderer(
    sim: Simulator, robot: Robot, target_body: str, object_assets: Sequence[ObjectAsset]
) -> DepthRenderer:
    """Return the depth renderer for `sim`.

    Args:
        sim: The simulator whose model is rendered.
        robot: The robot whose cameras are used.
        target_body: The name of the body to mask. Its own geoms are not rendered.
        object_assets: The shapes that `target_body` can take.
    """
    if sim.uses_warp:
        from locograsp.rendering.warp_depth import WarpDepthRenderer  # optional dependency

        return WarpDepthRenderer(sim, robot, target_body, object_assets)
    return NumbaDepthRenderer(sim, robot, target_body, object_assets)


def create_rgb_renderer(sim: Simulator, robot: Robot, floor_textures: Tensor, body_classes: BodyClasses) -> RgbRenderer:
    """Return the RGB renderer for `sim`.

    Args:
        sim: The simulator whose model is rendered.
        robot: The robot whose first camera is used.
        floor_textures: Tiling textures, `(textures, TEXTURE_SIZE, TEXTURE_SIZE, 4)`. The channels are the floor's
            color, and a mask that is 1 where the floor may be shaded.
        body_classes: The class ids of the bodies, and which bodies are recolored in each scene.
    """
    if sim.uses_warp:
        from locograsp.rendering.warp_rgb import WarpRgbRenderer  # optional dependency

        return WarpRgbRenderer(sim, robot, floor_textures, body_classes)
    return NumbaRgbRenderer(sim, robot, floor_textures, body_classes)
