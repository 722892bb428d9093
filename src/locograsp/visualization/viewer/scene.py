"""Shows the meshes of a video renderer in a viser scene."""

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from locograsp.rendering.video_renderer import VideoRenderer

WORLD_BODY_ID = 0  # Its geoms are left out, because the viewer has a floor of its own.


class ViewerScene:
    """The bodies of one episode, each as a viser frame that holds its meshes.

    Attributes:
        renderer: The source of the meshes and of the body poses.
    """

    def __init__(self, scene: viser.SceneApi, renderer: VideoRenderer) -> None:
        """Add the meshes of `renderer` to `scene`."""
        self.renderer = renderer
        self._root_frame = scene.add_frame("/world", show_axes=False)
        self._body_frames: dict[int, viser.FrameHandle] = {}
        for part_index, (body_id, start, end) in enumerate(renderer.parts.tolist()):
            if body_id == WORLD_BODY_ID:
                continue
            if body_id not in self._body_frames:
                self._body_frames[body_id] = scene.add_frame(f"/world/{body_id}", show_axes=False)
            corners = renderer.triangles[start:end].reshape(-1, 3)
            vertices, vertex_indices = np.unique(corners, axis=0, return_inverse=True)
            faces = vertex_indices.reshape(-1, 3)
            color = tuple(renderer.triangle_colors[start].tolist())
            scene.add_mesh_simple(f"/world/{body_id}/{part_index}", vertices, faces, color=color, flat_shading=True)

    def update_poses(self) -> None:
        """Move the bodies to their poses in the renderer's latest `update_scene`."""
        transforms = self.renderer.body_transforms
        quats = Rotation.from_matrix(transforms[..., :3]).as_quat(scalar_first=True)
        for body_id, frame in self._body_frames.items():
            frame.position = transforms[body_id, :, 3]
            frame.wxyz = quats[body_id]

    def remove_meshes(self) -> None:
        """Remove all bodies from the viser scene."""
        self._root_frame.remove()
