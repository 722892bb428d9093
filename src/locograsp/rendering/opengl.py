"""The RGB camera through MuJoCo's OpenGL renderer, with shadows, highlights and antialiasing.

Training never uses it, so it tests a policy on images from an unseen renderer.
"""

import weakref

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from locograsp.errors import InputError
from locograsp.rendering.appearance import BACKGROUND_BOX_COUNT, TEXTURE_SIZE, AppearanceParameters
from locograsp.rendering.camera_rig import CAMERA_TO_OPENGL
from locograsp.rendering.protocols import RgbRenderer
from locograsp.rendering.rasterizer import NEAR_CLIP_M
from locograsp.rendering.sensor_model import MAX_LEVEL
from locograsp.robots.spec_builders import BOX
from locograsp.sim.scene import FLOOR_GEOM

_SPECULAR = 0.2
_FAR_CLIP_M = 40
_SHADOW_CLIP_M = 1.0
_SHADOW_MAP_PIXELS = 1024
_SLICE_COUNT = 12  # facets around a round geom
_STACK_COUNT = 6  # facets along a round geom
_LIGHT_DISTANCE_M = 4  # from the camera, around which shadows are cast
_TEXTURE_REPEAT_LENGTH_M = 2  # MuJoCo counts a uniform texture's repeats over this length.


def _add_floor_materials(spec: mujoco.MjSpec, floor_textures: Tensor) -> None:
    for index, texels in enumerate(floor_textures.cpu()):
        name = str(index)
        texture = spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=TEXTURE_SIZE, height=TEXTURE_SIZE, nchannel=3
        )
        texture.data = (MAX_LEVEL * texels[..., :3]).byte().numpy().tobytes()
        material = spec.add_material(name=name, texuniform=True, specular=_SPECULAR)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    spec.geom(FLOOR_GEOM).rgba = (1, 1, 1, 1)


def _add_lighting(spec: mujoco.MjSpec) -> None:
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=True, specular=(_SPECULAR, _SPECULAR, _SPECULAR)
    )
    # The headlight gives only the ambient light, because the sun's own ambient term would vanish in its shadows.
    spec.visual.headlight.diffuse = (0, 0, 0)
    spec.visual.headlight.specular = (0, 0, 0)


def _set_render_options(spec: mujoco.MjSpec, width: int, height: int) -> None:
    spec.stat.extent = 1.0  # The clipping distances are in units of this.
    spec.visual.map.znear = NEAR_CLIP_M
    spec.visual.map.zfar = _FAR_CLIP_M
    spec.visual.map.shadowclip = _SHADOW_CLIP_M
    spec.visual.quality.shadowsize = _SHADOW_MAP_PIXELS
    spec.visual.quality.numslices = _SLICE_COUNT
    spec.visual.quality.numstacks = _STACK_COUNT
    spec.visual.global_.offwidth = width
    spec.visual.global_.offheight = height


class OpenGlRenderer:
    """Renders the images of an `RgbRenderer`, one scene at a time. It has no labels, sensor model, zoom or sky."""

    def __init__(self, rgb_renderer: RgbRenderer, spec: mujoco.MjSpec) -> None:
        """Extend and compile `spec`, which must be the scene that `rgb_renderer` renders."""
        self._rig = rgb_renderer.rig
        self._scene = rgb_renderer.scene
        intrinsics = self._rig.intrinsics
        _add_floor_materials(spec, self._scene.floor_textures)
        background = spec.worldbody.add_body(mocap=True)
        for _ in range(BACKGROUND_BOX_COUNT):
            background.add_geom(type=BOX, size=(1, 1, 1), contype=0, conaffinity=0)
        spec.worldbody.add_camera(fovy=intrinsics.fovy)
        _add_lighting(spec)
        _set_render_options(spec, intrinsics.width, intrinsics.height)

        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        self._box_geom_ids = np.arange(self._model.ngeom - BACKGROUND_BOX_COUNT, self._model.ngeom)
        geom_quats = self._model.geom_quat[self._scene.geom_ids]
        self._geom_rotations_b = Rotation.from_quat(geom_quats, scalar_first=True).as_matrix()
        try:
            self._renderer = mujoco.Renderer(self._model, intrinsics.height, intrinsics.width)
        except Exception as error:  # Each OpenGL backend raises its own type of exception.
            raise InputError("OpenGL did not start; install OSMesa (Debian: libosmesa6), or set MUJOCO_GL") from error
        weakref.finalize(self, self._renderer.close)  # At exit, its own destructor would run after OpenGL's.

    def render(self, body_poses: Tensor, mounts: Tensor, appearance: AppearanceParameters) -> Tensor:
        """Return `uint8` images with a black sky, `(scenes, height, width, 3)`, as in `RgbRenderer.render`."""
        body_transforms, camera_transforms = self._rig.compute_world_transforms(body_poses, mounts)
        materials = self._scene.compute_materials(appearance).cpu().numpy()
        host_appearance = AppearanceParameters._make(values.cpu() for values in appearance)
        images = []
        for scene in range(len(body_poses)):
            scene_appearance = host_appearance.select_worlds(scene)
            self._pose_geoms(body_transforms[scene].cpu().numpy(), scene_appearance.box_transforms.numpy())
            self._set_materials(materials[scene], scene_appearance)
            self._set_camera_and_light(camera_transforms[scene, 0].cpu().numpy(), scene_appearance)
            self._renderer.update_scene(self._data, camera=0)
            images.append(self._renderer.render())
        return torch.from_numpy(np.stack(images)).to(body_poses.device)

    def _pose_geoms(self, body_transforms: np.ndarray, box_transforms: np.ndarray) -> None:
        geom_ids = self._scene.geom_ids
        parent_transforms = body_transforms[self._model.geom_bodyid[geom_ids]]
        parent_rotations = parent_transforms[..., :3]
        geom_offsets_w = (parent_rotations @ self._model.geom_pos[geom_ids, :, None])[..., 0]
        self._data.geom_xpos[geom_ids] = parent_transforms[..., 3] + geom_offsets_w
        self._data.geom_xmat[geom_ids] = (parent_rotations @ self._geom_rotations_b).reshape(-1, 9)

        box_axes = box_transforms[..., :3]
        box_half_sizes = np.linalg.norm(box_axes, axis=1)
        self._model.geom_size[self._box_geom_ids] = box_half_sizes
        self._data.geom_xpos[self._box_geom_ids] = box_transforms[..., 3]
        self._data.geom_xmat[self._box_geom_ids] = (box_axes / box_half_sizes[:, None]).reshape(-1, 9)

    def _set_materials(self, materials: np.ndarray, appearance: AppearanceParameters) -> None:
        geom_ids = np.concatenate((self._scene.geom_ids, self._box_geom_ids))
        self._model.geom_rgba[geom_ids, :3] = materials[:, :3]
        material_id = int(appearance.floor_texture_index)
        self._model.geom(FLOOR_GEOM).matid = material_id
        self._model.mat_texrepeat[material_id] = _TEXTURE_REPEAT_LENGTH_M * float(appearance.floor_tiles_per_meter)

    def _set_camera_and_light(self, camera_transform: np.ndarray, appearance: AppearanceParameters) -> None:
        camera_pos_w = camera_transform[:, 3]
        sun_direction_w = appearance.sun_direction_w.numpy()
        self._data.cam_xpos[0] = camera_pos_w
        self._data.cam_xmat[0] = (camera_transform[:, :3] @ CAMERA_TO_OPENGL).ravel()
        self._data.light_xpos[0] = camera_pos_w + _LIGHT_DISTANCE_M * sun_direction_w
        self._data.light_xdir[0] = -sun_direction_w
        self._model.light_diffuse[0] = appearance.sun_color.numpy()
        self._model.vis.headlight.ambient[:] = appearance.ambient_color.numpy()
