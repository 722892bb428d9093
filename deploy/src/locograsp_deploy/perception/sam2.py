"""Object tracking with SAM 2.1. This is the only module of the runtime that needs torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.utils import logging

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.errors import InputError
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import TrackingRequest, TrackingRequests

INPUT_SIZE_PIXELS = 512  # This is half of the model's own size, and still more than the cameras give.
BACKBONE_STRIDES = (4, 8, 16)
MAX_TRACK_COUNT = 4
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
OBJECT_ID = 0  # Each session tracks one object, so this is also its index.


@dataclass
class Sam2Track:
    """The tracking state of one camera: the library's session, and the index of its next frame."""

    session: Sam2VideoInferenceSession
    frame_index: int = 0


def _load_model(model_name: str) -> Sam2VideoModel:
    """Return the pretrained model, configured for inputs of `INPUT_SIZE_PIXELS`."""
    try:
        config: Any = Sam2VideoConfig.from_pretrained(model_name)
        feature_sizes = [[INPUT_SIZE_PIXELS // stride] * 2 for stride in BACKBONE_STRIDES]
        config.image_size = INPUT_SIZE_PIXELS
        config.prompt_encoder_config.image_size = INPUT_SIZE_PIXELS
        config.vision_config.backbone_feature_sizes = feature_sizes
        config.memory_attention_rope_feat_sizes = list(feature_sizes[-1])
        return Sam2VideoModel.from_pretrained(model_name, config=config, use_safetensors=True)
    except (OSError, ValueError) as error:
        remedy = "give a SAM 2.1 model's hub name or directory"
        raise InputError(f"cannot load the tracker {model_name}; {remedy}") from error


def _supports_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    if not hasattr(torch.cpu, "get_capabilities"):  # An older torch cannot tell, and float32 is always correct.
        return False
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


class Sam2Tracker:
    """Tracks one object in each of up to `MAX_TRACK_COUNT` cameras, on the GPU if there is one.

    Attributes:
        memory_frame_count: How many past frames the model attends to. Outputs of older frames are discarded.
        tracks: The track of each camera, from the least to the most recently used.
    """

    def __init__(self, model_name: str) -> None:
        """Load the model with the Hugging Face name or the directory `model_name`."""
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._use_bfloat16 = _supports_bfloat16(self._device)
        self._model = _load_model(model_name).to(self._device).eval()
        config = self._model.config
        self.memory_frame_count: int = max(config.num_maskmem, config.max_object_pointers_in_encoder)
        self.tracks: dict[str, Sam2Track] = {}
        if self._device.type == "cuda":
            self._warm_up_model()

    def track_objects(self, requests: TrackingRequests) -> NamedArrays:
        """Return a boolean mask, `(height, width)`, for each camera of `requests`."""
        return {camera_name: self._track_object(camera_name, request) for camera_name, request in requests.items()}

    def _warm_up_model(self) -> None:
        """Track until the model's memory is full, because CUDA is slow at each new size of it."""
        image = np.zeros((INPUT_SIZE_PIXELS, INPUT_SIZE_PIXELS, 3), np.uint8)
        self._track_object("warm-up", TrackingRequest(image, point=(0.0, 0.0)))
        for _ in range(self.memory_frame_count):
            self._track_object("warm-up", TrackingRequest(image))
        self.tracks.clear()

    def _start_track(self, request: TrackingRequest) -> Sam2Track:
        session = Sam2VideoInferenceSession(
            inference_device=self._device,
            inference_state_device=self._device,
            video_storage_device=self._device,
            dtype=torch.float32,
        )
        height, width = request.rgb.shape[:2]
        point = (np.array(request.point) + 0.5) * INPUT_SIZE_PIXELS / (width, height)
        prompt = {
            "point_coords": torch.tensor(point).float().view(1, 1, 1, 2),
            "point_labels": torch.ones(1, 1, 1).int(),
        }
        session.add_point_inputs(session.obj_id_to_idx(OBJECT_ID), 0, prompt)
        session.obj_with_new_inputs = [OBJECT_ID]
        return Sam2Track(session)

    def _preprocess_image(self, rgb: np.ndarray) -> torch.Tensor:
        pixels = torch.tensor(rgb, device=self._device).permute(2, 0, 1)[None] / 255
        pixels = interpolate(pixels, (INPUT_SIZE_PIXELS, INPUT_SIZE_PIXELS), mode="bilinear")
        mean = pixels.new_tensor(IMAGENET_MEAN)[:, None, None]
        std = pixels.new_tensor(IMAGENET_STD)[:, None, None]
        return (pixels - mean) / std

    def _discard_old_frames(self, track: Sam2Track) -> None:
        """Bound the memory of a session, which would keep every frame and every output.

        The library has no method for this, so test_sam2.py checks that these edits still have their effect.
        """
        session = track.session
        expired_index = track.frame_index - self.memory_frame_count
        assert session.processed_frames is not None
        session.processed_frames.clear()
        session.output_dict_per_obj[OBJECT_ID]["non_cond_frame_outputs"].pop(expired_index, None)
        session.frames_tracked_per_obj[OBJECT_ID].pop(expired_index, None)

    @torch.inference_mode()
    def _track_object(self, camera_name: str, request: TrackingRequest) -> np.ndarray:
        rgb = request.rgb
        if rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise RpcError(f"an image has the shape {rgb.shape}, and is not RGB")
        track = self.tracks.pop(camera_name, None)
        if request.point is not None:
            track = self._start_track(request)
        if track is None:
            raise RpcError("the tracker has restarted; choose the object again")

        pixels = self._preprocess_image(rgb)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._use_bfloat16):
            output = self._model(track.session, frame_idx=track.frame_index, frame=pixels)
        self._discard_old_frames(track)
        track.frame_index += 1
        self.tracks[camera_name] = track
        if len(self.tracks) > MAX_TRACK_COUNT:
            least_recent_name = next(iter(self.tracks))
            del self.tracks[least_recent_name]

        logits = interpolate(output.pred_masks.float(), rgb.shape[:2], mode="bilinear")[0, 0]
        is_object_present = output.object_score_logits.max() > 0
        return ((logits > 0) & is_object_present).cpu().numpy()
