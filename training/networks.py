"""The two networks. They use only operators that the `rten` runtime does quickly on one core."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.alphabet import CLASSES

FEATURES = 160
Size = int | tuple[int, int]


def conv(inputs: int, outputs: int, kernel: Size = 3, stride: Size = 1, padding: Size = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def sequence_block() -> Residual:
    """Mixes nine steps of a line, channel by channel, and then the channels of each step."""
    return Residual(
        nn.Conv2d(FEATURES, FEATURES, (1, 9), padding=(0, 4), groups=FEATURES, bias=False),
        nn.BatchNorm2d(FEATURES, momentum=0.02),
        nn.Conv2d(FEATURES, 2 * FEATURES, 1),
        nn.ReLU(inplace=True),
        nn.Conv2d(2 * FEATURES, FEATURES, 1),
    )


class LineContext(nn.Module):
    """Tells each step about the whole line, whose size, spacing and style decide between similar glyphs."""

    def __init__(self) -> None:
        super().__init__()
        self.summarise = nn.Conv2d(FEATURES, 64, 1)
        self.spread = nn.Conv2d(64, FEATURES, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.spread(self.summarise(x).relu().mean((2, 3), keepdim=True))


class Recognizer(nn.Module):
    """Takes N×3×32×W pictures, and gives logits and features for every fourth column."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv(3, 24, kernel=4, stride=2),
            Residual(conv(24, 24)),
            conv(24, 48, stride=2),
            Residual(conv(48, 48)),
            conv(48, 80, stride=(2, 1)),
            Residual(conv(80, 80)),
            conv(80, FEATURES, kernel=(4, 1), padding=0),
            sequence_block(),
            LineContext(),
            sequence_block(),
            sequence_block(),
            sequence_block(),
            nn.BatchNorm2d(FEATURES, momentum=0.02),
        )
        self.classify = nn.Linear(FEATURES, len(CLASSES))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # This evens out the contrast of crops, but leaves a very faint one, such as an unlit display, faint.
        x = x - x.mean((2, 3), keepdim=True)
        x = x / torch.sqrt((x * x).mean((1, 2, 3), keepdim=True) + 0.02)
        features = self.layers(x).squeeze(2).transpose(1, 2)
        return self.classify(features), features


class Detector(nn.Module):
    """A U-Net that takes N×3×H×W pictures, and gives each pixel's logit of lying in a shrunk line."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(conv(3, 16, 4, 2), conv(16, 24, stride=2), Residual(conv(24, 24))),
                nn.Sequential(conv(24, 48, stride=2), Residual(conv(48, 48))),
                nn.Sequential(conv(48, 64, stride=2), Residual(conv(64, 64))),
                nn.Sequential(conv(64, 96, stride=2), Residual(conv(96, 96)), conv(96, 64)),
            ]
        )
        self.up = nn.ModuleList([conv(64, 48), nn.Sequential(Residual(conv(48, 48)), conv(48, 24, 1, 1, 0))])
        self.up.append(conv(24, 24))
        self.head = nn.Sequential(nn.Conv2d(24, 16, 1), nn.PixelShuffle(4))

    def forward(self, x: Tensor) -> Tensor:
        levels = []
        for stage in self.down:
            x = stage(x)
            levels.append(x)
        for stage, level in zip(self.up, levels[-2::-1]):
            x = stage(level + functional.interpolate(x, scale_factor=2.0).to(level.dtype))
        return self.head(x)
