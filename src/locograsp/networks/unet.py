"""A small U-Net that predicts segmentation and one regression channel from an RGB image, at half its resolution."""

import torch
from torch import Tensor, nn

INITIAL_BACKGROUND_LOGIT = 5.0  # Nearly all pixels belong to class 0, the background.
CHROMA_GAIN = 3.0
BRIGHTNESS_OFFSET = 20.0  # pixel levels; it bounds the chroma of dark pixels
MID_GRAY = 128.0  # pixel levels


def _normalize_colors(image: Tensor) -> Tensor:
    """Express color relative to brightness, so that shade and exposure change it little."""
    pixels = image.float()
    brightness = pixels.mean(-1, keepdim=True)
    chroma = CHROMA_GAIN * (pixels - brightness) / (brightness + BRIGHTNESS_OFFSET)
    return chroma + (brightness / MID_GRAY - 1)


def _add_upsampled(fine: Tensor, coarse: Tensor) -> Tensor:
    """Add each coarse pixel to the four fine ones under it. `interpolate` is several times slower to differentiate."""
    batch_size, channel_count, height, width = coarse.shape
    blocks = fine.permute(0, 2, 3, 1).reshape(batch_size, height, 2, width, 2, channel_count)
    summed = blocks + coarse.permute(0, 2, 3, 1)[:, :, None, :, None]
    return summed.reshape(batch_size, 2 * height, 2 * width, channel_count).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """A U-Net with three levels and additive skip connections."""

    def __init__(self, width: int, class_count: int) -> None:
        """Build the network with `width` channels at its finest level. Class 0 must be the background."""
        super().__init__()
        coarse_width = 2 * width
        self.stem = nn.Conv2d(3, width, kernel_size=4, stride=2, padding=1)
        self.down = nn.ModuleList(
            (
                nn.Conv2d(width, coarse_width, kernel_size=3, stride=2, padding=1),
                nn.Conv2d(coarse_width, coarse_width, kernel_size=3, stride=2, padding=1),
            )
        )
        self.context = nn.Conv2d(coarse_width, coarse_width, kernel_size=3, padding=2, dilation=2)
        self.up = nn.ModuleList(
            (
                nn.Conv2d(coarse_width, width, kernel_size=3, padding=1),
                nn.Conv2d(width, width, kernel_size=1),
            )
        )
        self.head = nn.Conv2d(width, class_count + 1, kernel_size=1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer is not self.head:
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        with torch.no_grad():
            self.head.get_parameter("bias")[0] = INITIAL_BACKGROUND_LOGIT

    def forward(self, image: Tensor) -> Tensor:
        """Map `image`, `(batch, height, width, 3)` in 0-255, to `(batch, height / 2, width / 2, class_count + 1)`.

        The float32 output holds the class logits and then the regression channel.
        """
        fine = self.stem(_normalize_colors(image).permute(0, 3, 1, 2)).relu()
        middle = self.down[0](fine).relu()
        coarse = self.down[1](middle).relu()
        coarse = coarse + self.context(coarse).relu()
        middle = self.up[0](_add_upsampled(middle, coarse)).relu()
        fine = self.up[1](_add_upsampled(fine, middle)).relu()
        return self.head(fine).permute(0, 2, 3, 1).to(torch.float32)
