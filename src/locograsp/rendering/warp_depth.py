"""The depth renderer on MuJoCo Warp, whose images stay on the simulator's device."""

from collections.abc import Sequence
from typing import override

import mujoco
import torch
from torch import Tensor

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.camera_rig import CameraRig
from locograsp.rendering.protocols import DepthRenderer
from locograsp.rendering.triangle_buffer import find_occluding_geoms
from locograsp.rendering.warp_context import (
    WarpRenderContext,
    add_triangle_mesh,
    build_render_spec,
    compose_transforms,
    make_transforms,
)
from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator


class WarpDepthRenderer(DepthRenderer):
    """Ray-traces the depth of the whole image."""

    def __init__(self, sim: Simulator, robot: Robot, target_body: str, object_assets: Sequence[ObjectAsset]) -> None:
        """Build the render model. The arguments are those of `create_depth_renderer`."""
        self.rig = CameraRig(sim, robot)
        geom_ids = find_occluding_geoms(sim.model, target_body)
        spec = build_render_spec(sim.model, geom_ids, self.rig)
        for index, asset in enumerate(object_assets):
            add_triangle_mesh(spec, f"object{index}", asset.triangles)
        # The last geom is the target. Each scene points it at the mesh of its own object.
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="object0", contype=0, conaffinity=0)
        self._context = WarpRenderContext(spec, sim, render_rgb=False)

        render_model = self._context.model
        self._target_body_id = sim.model.body(target_body).id
        self._target_geom_id = len(geom_ids)
        self._first_object_mesh_id = render_model.mesh("object0").id
        mesh_offsets = make_transforms(render_model.mesh_pos, render_model.mesh_quat, sim.device)
        self._object_offsets = mesh_offsets[self._first_object_mesh_id :]
        self._occluder_offsets = self._context.geom_offsets[: self._target_geom_id]
        self._occluder_body_ids = torch.tensor(sim.model.geom_bodyid[geom_ids], dtype=torch.long, device=sim.device)
        self._occluder_mesh_ids = torch.tensor(render_model.geom_dataid[: self._target_geom_id], device=sim.device)

    @override
    def render(self, body_poses: Tensor, mounts: Tensor, object_indices: Tensor) -> tuple[Tensor, Tensor]:
        body_transforms, camera_transforms = self.rig.compute_world_transforms(body_poses, mounts)
        occluder_transforms = compose_transforms(body_transforms[:, self._occluder_body_ids], self._occluder_offsets)
        object_offsets = self._object_offsets[object_indices]
        target_transforms = compose_transforms(body_transforms[:, self._target_body_id], object_offsets)
        geom_transforms = torch.cat((occluder_transforms, target_transforms.unsqueeze(1)), 1)

        occluder_mesh_ids = self._occluder_mesh_ids.expand(len(object_indices), -1)
        target_mesh_ids = self._first_object_mesh_id + object_indices
        mesh_ids = torch.cat((occluder_mesh_ids, target_mesh_ids.unsqueeze(1)), 1)

        depth, segmentation = self._context.render_buffers(
            ("depth", "seg"), geom_transforms, camera_transforms, {"geom_dataid": mesh_ids}
        )
        return segmentation[..., 0] == self._target_geom_id, depth[..., 0]
