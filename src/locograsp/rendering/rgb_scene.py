"""The geoms of an RGB image with their colors and class ids, which all RGB renderers share."""

import numpy as np
import torch
from torch import Tensor

from locograsp.errors import InputError
from locograsp.rendering.appearance import BACKGROUND_CLASS_ID, TEXTURE_SIZE, AppearanceParameters, BodyClasses
from locograsp.sim.simulator import Simulator

CLASS_CHANNEL = 3  # A material is a color, and then a class id.
_TEXTURE_SHAPE = (TEXTURE_SIZE, TEXTURE_SIZE, 4)


class RgbScene:
    """What an RGB renderer shows: every geom outside the world body, then the background boxes, over a textured floor.

    Attributes:
        geom_ids: The model's geoms that are rendered, `(geoms,)`.
        floor_textures: The floor textures, as `create_rgb_renderer` describes them.
        body_classes: The class ids of the bodies, and which bodies are recolored.
    """

    def __init__(self, sim: Simulator, floor_textures: Tensor, body_classes: BodyClasses) -> None:
        """Look up the geoms' colors and classes. MuJoCo raises `KeyError` if `body_classes` names an unknown body."""
        if floor_textures.shape[1:] != _TEXTURE_SHAPE:
            raise InputError(
                f"each of floor_textures must have shape {_TEXTURE_SHAPE}, got {tuple(floor_textures.shape[1:])}"
            )
        model = sim.model
        self.geom_ids = np.flatnonzero(model.geom_bodyid > 0)
        self.floor_textures = floor_textures
        self.body_classes = body_classes
        geom_body_ids = model.geom_bodyid[self.geom_ids]

        class_ids = np.full(model.nbody, BACKGROUND_CLASS_ID)
        for name, class_id in body_classes.fixed.items():
            class_ids[model.body(name).id] = class_id
        materials = np.column_stack((model.geom_rgba[self.geom_ids, :3], class_ids[geom_body_ids]))
        self._default_materials = torch.tensor(materials, dtype=torch.float32, device=sim.device)

        recolored_body_ids = [model.body(name).id for name in body_classes.recolored]
        geom_indices, columns = np.nonzero(geom_body_ids[:, None] == np.array(recolored_body_ids, int))
        self._recolored_geom_indices = torch.tensor(geom_indices, device=sim.device)
        self._recolored_columns = torch.tensor(columns, device=sim.device)
        self._first_class_ids = torch.tensor(list(body_classes.recolored.values()), device=sim.device)

    def compute_materials(self, appearance: AppearanceParameters) -> Tensor:
        """Return the color and class id of each geom and then each background box, `(scenes, geoms + boxes, 4)`."""
        class_ids = appearance.color_indices + self._first_class_ids
        recolored_materials = torch.cat((appearance.body_colors, class_ids.unsqueeze(-1)), -1)
        geom_materials = self._default_materials.repeat(len(class_ids), 1, 1)
        geom_materials[:, self._recolored_geom_indices] = recolored_materials[:, self._recolored_columns]
        box_materials = torch.nn.functional.pad(appearance.box_colors, (0, 1), value=BACKGROUND_CLASS_ID)
        return torch.cat((geom_materials, box_materials), 1)
