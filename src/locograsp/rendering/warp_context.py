"""MuJoCo Warp's ray tracer on a model without physics, which both Warp renderers use.

In that model every geom and camera belongs to the world body and is posed directly, so any past or stored state can be
rendered.
"""

from collections.abc import Iterable, Mapping, Sequence

import mujoco
import mujoco_warp as mjw
import numpy as np
import torch
import warp as wp
from torch import Tensor
from torch.nn.functional import pad

from locograsp.rendering.camera_rig import CAMERA_TO_OPENGL, CameraRig
from locograsp.rendering.rasterizer import NEAR_CLIP_M
from locograsp.rendering.triangle_buffer import GROUND_HALF_WIDTH_M, get_mesh_triangles
from locograsp.sim.backends.warp_scene import WarpScene
from locograsp.sim.simulator import Simulator
from locograsp.utils.devices import make_constant
from locograsp.utils.rotations import convert_matrix_to_quat, convert_quat_to_matrix

_FAR_CLIP_M = 10 * GROUND_HALF_WIDTH_M


def add_triangle_mesh(spec: mujoco.MjSpec, name: str, triangles: np.ndarray) -> None:
    """Add `triangles`, `(triangles, 3, 3)`, to `spec` as the mesh `name`."""
    vertices, faces = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    spec.add_mesh(
        name=name, uservert=vertices.ravel(), userface=faces.ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    )


def build_render_spec(model: mujoco.MjModel, geom_ids: Iterable[int], rig: CameraRig) -> mujoco.MjSpec:
    """Return a scene without bodies or lights that has copies of `geom_ids` and of the cameras of `rig`."""
    spec = mujoco.MjSpec()
    spec.stat.extent = 1.0  # The clipping distances are in units of this.
    spec.visual.map.znear = NEAR_CLIP_M
    spec.visual.map.zfar = _FAR_CLIP_M
    spec.visual.headlight.active = 0
    for geom_id in geom_ids:
        source = model.geom(geom_id)
        geom = spec.worldbody.add_geom(
            type=int(source.type[0]), size=source.size, pos=source.pos, quat=source.quat, contype=0, conaffinity=0
        )
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:
            geom.size = (GROUND_HALF_WIDTH_M, GROUND_HALF_WIDTH_M, 1)
        if geom.type == mujoco.mjtGeom.mjGEOM_MESH:
            geom.meshname = f"geom{geom_id}"
            add_triangle_mesh(spec, geom.meshname, get_mesh_triangles(model, source.dataid[0]))
    for _ in range(len(rig.body_ids)):
        spec.worldbody.add_camera(fovy=rig.intrinsics.fovy, resolution=(rig.intrinsics.width, rig.intrinsics.height))
    return spec


def make_transforms(pos: np.ndarray, quat: np.ndarray, device: torch.device) -> Tensor:
    """Return `(count, 3, 4)` transforms on `device` from `(count, 3)` positions and `(count, 4)` quaternions."""
    rotations = convert_quat_to_matrix(torch.tensor(quat, dtype=torch.float32))
    translations = torch.tensor(pos, dtype=torch.float32).unsqueeze(-1)
    return torch.cat((rotations, translations), -1).to(device)


def compose_transforms(outer: Tensor, inner: Tensor) -> Tensor:
    """Return the `(..., 3, 4)` transforms that apply `inner` and then `outer`."""
    return outer[..., :3] @ inner + pad(outer[..., 3:], (3, 0))


class WarpRenderContext:
    """Ray-traces any number of scenes, in batches of the simulator's `num_worlds`.

    Attributes:
        model: The compiled render model.
        geom_offsets: The transform of each of its geoms in the frame of the geom's original body, `(geoms, 3, 4)`.
    """

    def __init__(self, spec: mujoco.MjSpec, sim: Simulator, **render_options: bool) -> None:
        """Compile `spec` on the device of `sim`. `render_options` go to `mujoco_warp.create_render_context`."""
        self.model = spec.compile()
        self.geom_offsets = make_transforms(self.model.geom_pos, self.model.geom_quat, sim.device)
        self._scene = WarpScene(self.model, sim.num_worlds, sim.device, nconmax=0, njmax=0)
        width, height = self.model.cam_resolution[0].tolist()
        self._image_shape = (self.model.ncam, height, width)
        with wp.ScopedDevice(self._scene.device):
            self._context = mjw.create_render_context(
                self.model,
                sim.num_worlds,
                render_depth=True,
                render_seg=True,
                use_textures=False,
                enable_specular=False,
                enable_emission=False,
                enable_vertex_normals=False,
                **render_options,
            )
        self._buffers = {
            "depth": self._scene.convert_to_torch(self._context.depth_data),
            "seg": self._scene.convert_to_torch(self._context.seg_data),
            "rgb": self._scene.convert_to_torch(self._context.rgb_data),
        }

    def render_buffers(
        self,
        buffer_names: Sequence[str],
        geom_transforms: Tensor,
        camera_transforms: Tensor,
        extra_fields: Mapping[str, Tensor],
    ) -> list[Tensor]:
        """Render a batch of scenes.

        Args:
            buffer_names: The buffers to return, from `depth` (m), `seg` (channel 0 is the geom id, or -1 for no geom)
                and `rgb` (BGRA bytes packed into one integer).
            geom_transforms: The transform of each geom in the world frame, `(scenes, geoms, 3, 4)`.
            camera_transforms: The transform of each camera in the world frame, `(scenes, cameras, 3, 4)`.
            extra_fields: Other fields of Warp's model or data to set, each with one row per scene.

        Returns:
            Each of the buffers, `(scenes, cameras, height, width, channels)`.
        """
        fields = {
            **extra_fields,
            "geom_xpos": geom_transforms[..., 3],
            "geom_xquat": convert_matrix_to_quat(geom_transforms[..., :3]),
            "cam_xpos": camera_transforms[..., 3],
            "cam_xmat": camera_transforms[..., :3] @ make_constant(CAMERA_TO_OPENGL, camera_transforms),
        }
        scene_count = len(geom_transforms)
        batches: dict[str, list[Tensor]] = {name: [] for name in buffer_names}
        # Even with no scenes one batch is rendered, which gives the empty outputs their shapes.
        for start in range(0, max(scene_count, 1), self._scene.num_worlds):
            batch_size = min(self._scene.num_worlds, scene_count - start)
            for name, values in fields.items():
                self._get_field(name)[:batch_size] = values[start : start + batch_size]
            self._scene.launch_graph("trace", self._trace_rays)
            for name in buffer_names:
                batches[name].append(self._buffers[name][:batch_size].clone())
        return [self._assemble_images(batches[name]) for name in buffer_names]

    def _get_field(self, name: str) -> Tensor:
        if hasattr(self._scene.data, name):
            return self._scene.get_data_field(name)
        return self._scene.get_model_field(name)

    def _trace_rays(self) -> None:
        mjw.refit_bvh(self._scene.model, self._scene.data, self._context)
        mjw.render(self._scene.model, self._scene.data, self._context)

    def _assemble_images(self, batches: list[Tensor]) -> Tensor:
        pixels = torch.cat(batches)
        has_channel_axis = pixels.ndim > 2
        images = pixels.unflatten(1, self._image_shape)
        return images if has_channel_axis else images.unsqueeze(-1)
