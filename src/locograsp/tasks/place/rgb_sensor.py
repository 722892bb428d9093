"""The student's RGB camera in every world, and the batched inference of its segmentation network."""

from collections.abc import Callable

import mujoco
import torch
from torch import Tensor, nn

from locograsp.control.segmentation_classes import FINGER_CLASS, FIRST_BASKET_CLASS, FIRST_CUBE_CLASS
from locograsp.rendering.appearance import NOISE_OFFSET_COUNT, AppearanceParameters, BodyClasses
from locograsp.rendering.factory import create_rgb_renderer
from locograsp.rendering.opengl import OpenGlRenderer
from locograsp.robots import Robot
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.camera_randomization import CameraRandomizationConfig, CameraRandomizer, perturb_extrinsics
from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES
from locograsp.tasks.place.visual_randomization import AppearanceSampler

CPU_BATCH_SIZE = 32  # images; their activations fit in a CPU's cache
LabeledImages = tuple[Tensor, Tensor, Tensor]  # images, class ids and depth, as `RgbRenderer.render` gives them


def make_body_classes(robot: Robot) -> BodyClasses:
    """Return the segmentation classes of `robot`'s jaws, the cubes and the baskets."""
    cube_classes = dict.fromkeys(CUBE_BODIES, FIRST_CUBE_CLASS)
    basket_classes = dict.fromkeys(BASKET_BODIES, FIRST_BASKET_CLASS)
    return BodyClasses(fixed=dict.fromkeys(robot.arm.jaws, FINGER_CLASS), recolored=cube_classes | basket_classes)


class RgbCameraSensor:
    """Renders the wrist camera with latency and with errors in its extrinsics.

    Attributes:
        renderer: The batched renderer, which also gives labels.
        opengl_renderer: MuJoCo's renderer, if it replaces `renderer` in `render_frames`.
        camera_randomizer: Each world's camera mount and recent body poses.
        latest_images: The result of the latest call of `render_frames`.
    """

    def __init__(
        self,
        articulation: Articulation,
        appearance_sampler: AppearanceSampler,
        config: CameraRandomizationConfig,
        opengl_spec: mujoco.MjSpec | None = None,
    ) -> None:
        """Create the renderers. Given the scene as `opengl_spec`, `render_frames` renders a copy of it with OpenGL."""
        robot = articulation.robot
        floor_textures = appearance_sampler.floor_textures
        self.appearance_sampler = appearance_sampler
        self.sampler = articulation.sampler
        self.renderer = create_rgb_renderer(articulation.sim, robot, floor_textures, make_body_classes(robot))
        self.opengl_renderer = None if opengl_spec is None else OpenGlRenderer(self.renderer, opengl_spec.copy())
        self.camera_randomizer = CameraRandomizer(self.renderer.rig, articulation, config)
        self.latest_images = torch.empty(0, dtype=torch.uint8)

    def render_frames(self, ids: Tensor, appearance: AppearanceParameters) -> Tensor:
        """Return the `uint8` images of the worlds `ids`, `(len(ids), height, width, 3)`.

        `appearance` has one row for every world, not only for `ids`.
        """
        body_poses = self.camera_randomizer.sample_delayed_poses(ids)
        mounts = self.camera_randomizer.mounts[ids]
        appearance = appearance.select_worlds(ids)
        if self.opengl_renderer is None:
            self.latest_images, _, _ = self._render_labeled_images(body_poses, mounts, appearance)
        else:
            self.latest_images = self.opengl_renderer.render(body_poses, mounts, appearance)
        return self.latest_images

    def render_training_batch(
        self, body_poses: Tensor, max_shift: float, max_turn: float, max_zoom: float
    ) -> LabeledImages:
        """Render stored poses for supervised training, each with a new appearance and a perturbed camera.

        Moving the camera is the spatial augmentation. Unlike warping an image, it leaves the labels exact.

        Args:
            body_poses: Rows of the `poses` observation group, `(batch, bodies, 7)`.
            max_shift: The half-width of the camera's translation along each axis, in m.
            max_turn: The half-width of the camera's rotation about each axis, in rad.
            max_zoom: The half-width of the relative change of the focal length.

        Returns:
            The `uint8` images, the `int64` class ids, and the depth in m; see `RgbRenderer.render`.
        """
        count = len(body_poses)
        appearance = self.appearance_sampler.sample_appearance(self.appearance_sampler.sample_color_indices(count))
        appearance = appearance._replace(zoom=appearance.zoom + self.sampler.sample_symmetric(max_zoom, count))
        nominal_mounts = self.renderer.rig.nominal_mounts.expand(count, -1, -1, -1)
        mounts = perturb_extrinsics(nominal_mounts, max_shift, max_turn, self.sampler)
        images, class_ids, depth = self._render_labeled_images(body_poses, mounts, appearance)
        return images, class_ids.long(), depth

    def _render_labeled_images(
        self, body_poses: Tensor, mounts: Tensor, appearance: AppearanceParameters
    ) -> LabeledImages:
        noise_offsets = self.sampler.sample_integers(NOISE_OFFSET_COUNT, len(body_poses))
        return self.renderer.render(body_poses, mounts, appearance, noise_offsets)


class BatchedSegmenter:
    """Runs the segmentation network on the images of many worlds, on whichever device the network is.

    Attributes:
        network: The policy's own U-Net. It is never a copy, because it may be learning.
        latest_maps: The result of the latest call of `predict_maps`.
    """

    def __init__(self, network: nn.Module, num_worlds: int, use_bfloat16: bool) -> None:
        """Wrap `network`. On a GPU, one batch holds the images of all `num_worlds`."""
        self.network = network
        self.num_worlds = num_worlds
        self.use_bfloat16 = use_bfloat16
        self.latest_maps = torch.empty(0)

    def run_network(self, images: Tensor) -> Tensor:
        """Return the maps of one batch of `images`, which are on the network's device."""
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.use_bfloat16, cache_enabled=False):
            return self.network(images)

    @torch.no_grad()
    def predict_maps(self, images: Tensor, run_full_batch: Callable[[Tensor], Tensor]) -> Tensor:
        """Return the maps of `images` on the images' device, `(len(images), height / 2, width / 2, channels)`.

        Args:
            images: Any number of images, `(count, height, width, 3)`.
            run_full_batch: `run_network`, or a version of it that is compiled for one batch size. A shorter last batch
                goes to `run_network` itself.
        """
        network_inputs = images.to(next(self.network.parameters()).device)
        batch_size = CPU_BATCH_SIZE if network_inputs.is_cpu else self.num_worlds
        maps = []
        for batch in network_inputs.split(batch_size):
            run_batch = run_full_batch if len(batch) == batch_size else self.run_network
            maps.append(run_batch(batch.clone()))
        self.latest_maps = torch.cat(maps).to(images.device)
        return self.latest_maps
