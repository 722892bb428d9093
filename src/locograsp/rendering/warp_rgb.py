"""The RGB renderer on MuJoCo Warp, whose images stay on the simulator's device."""

from typing import override

import mujoco
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from locograsp.rendering.appearance import BACKGROUND_BOX_COUNT, AppearanceParameters, BodyClasses
from locograsp.rendering.camera_rig import CameraRig
from locograsp.rendering.ground_shader import shade_ground_torch
from locograsp.rendering.label_pooling import pool_labels_torch
from locograsp.rendering.protocols import RgbRenderer
from locograsp.rendering.rgb_scene import CLASS_CHANNEL, RgbScene
from locograsp.rendering.sensor_model import MAX_LEVEL, apply_sensor_model_torch, create_noise_table
from locograsp.rendering.warp_context import WarpRenderContext, build_render_spec, compose_transforms
from locograsp.robots import Robot
from locograsp.robots.spec_builders import BOX
from locograsp.sim.simulator import Simulator


class WarpRgbRenderer(RgbRenderer):
    """Warp ray-traces and lights the geoms. Torch then adds the floor, the sky and the sensor model."""

    def __init__(self, sim: Simulator, robot: Robot, floor_textures: Tensor, body_classes: BodyClasses) -> None:
        """Build the render model. The arguments are those of `create_rgb_renderer`."""
        self.rig = CameraRig(sim, robot)
        self.scene = RgbScene(sim, floor_textures, body_classes)
        spec = build_render_spec(sim.model, self.scene.geom_ids, self.rig)
        for _ in range(BACKGROUND_BOX_COUNT):
            spec.worldbody.add_geom(type=BOX, size=(1, 1, 1), contype=0, conaffinity=0)
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
        # Rays cannot be precomputed, because each scene has its own zoom.
        self._context = WarpRenderContext(spec, sim, render_rgb=True, use_precomputed_rays=False)

        geom_count = len(self.scene.geom_ids)
        intrinsics = self.rig.intrinsics
        self._geom_body_ids = torch.tensor(sim.model.geom_bodyid[self.scene.geom_ids], device=sim.device)
        self._geom_offsets = self._context.geom_offsets[:geom_count]
        self._geom_sizes = torch.tensor(self._context.model.geom_size[:geom_count], device=sim.device).float()
        self._rays = torch.tensor(intrinsics.compute_rays(), device=sim.device).float()
        self._noise_table = torch.tensor(create_noise_table(intrinsics.height, intrinsics.width), device=sim.device)

    @override
    def render(
        self, body_poses: Tensor, mounts: Tensor, appearance: AppearanceParameters, noise_offsets: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        body_transforms, camera_transforms = self.rig.compute_world_transforms(body_poses, mounts)
        materials = self.scene.compute_materials(appearance)
        geom_colors, geom_depth, geom_ids = self._trace_geoms(body_transforms, camera_transforms, materials, appearance)
        ground_colors, ground_depth = shade_ground_torch(
            camera_transforms[:, 0], self._rays, self.scene.floor_textures, appearance
        )
        is_geom = geom_ids >= 0

        colors = geom_colors.where(is_geom.unsqueeze(-1), ground_colors)
        images = apply_sensor_model_torch(
            colors, appearance.blur, appearance.noise_std, self._noise_table, noise_offsets
        )

        class_ids = materials[..., CLASS_CHANNEL].gather(1, geom_ids.clamp(min=0).flatten(1)).view_as(geom_ids)
        depth = geom_depth.where(is_geom, ground_depth)
        pooled_class_ids, pooled_depth = pool_labels_torch(class_ids, depth, is_geom)
        return images, pooled_class_ids, pooled_depth

    def _trace_geoms(
        self, body_transforms: Tensor, camera_transforms: Tensor, materials: Tensor, appearance: AppearanceParameters
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the first camera's colors, depth (m) and geom ids, each `(scenes, height, width, ...)`."""
        # Warp takes a box's rotation and its half-sizes separately.
        box_axes = appearance.box_transforms[..., :3]
        box_transforms = torch.cat((normalize(box_axes, dim=-2), appearance.box_transforms[..., 3:]), -1)
        geom_transforms = compose_transforms(body_transforms[:, self._geom_body_ids], self._geom_offsets)
        geom_sizes = self._geom_sizes.expand(len(body_transforms), -1, -1)

        intrinsics = self.rig.intrinsics
        half_fovy_tangent = intrinsics.height / 2 / intrinsics.focal / appearance.zoom.unsqueeze(1)
        fields = {
            "geom_size": torch.cat((geom_sizes, box_axes.norm(dim=-2)), 1),
            "geom_rgba": pad(materials[..., :3], (0, 1), value=1),
            "cam_fovy": (2 * half_fovy_tangent.atan()).rad2deg(),
            "light_xdir": -appearance.sun_direction_w.unsqueeze(1),
            "light_diffuse": appearance.sun_color.unsqueeze(1),
            "light_ambient": appearance.ambient_color.unsqueeze(1),
        }
        packed_bgra, depth, segmentation = self._context.render_buffers(
            ("rgb", "depth", "seg"), torch.cat((geom_transforms, box_transforms), 1), camera_transforms, fields
        )
        bgr_levels = packed_bgra[:, 0].view(torch.uint8)[..., :3]
        return bgr_levels.flip(-1) / MAX_LEVEL, depth[:, 0, ..., 0], segmentation[:, 0, ..., 0].long()
