"""What the detector is trained to do, and how it is scored."""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from training.networks import Detector
from training.replay import Batch, Sample, network_input, recoloured
from training.rng import Rng
from training.synth.library import Library
from training.synth.screens import ScreenMaker, target_map

# A pixel is text above the first probability, and a region is kept if its mean is above the second.
THRESHOLD, BOX_THRESHOLD = 0.4, 0.6


class Detection(nn.Module):
    BATCH_PIXELS = 96 * 256 * 256

    def __init__(self) -> None:
        super().__init__()
        self.network = Detector()

    @staticmethod
    def samples(library: Library, rng: Rng) -> Iterator[Sample]:
        maker = ScreenMaker(rng, library)
        while True:
            screen = maker.draw()
            yield screen.pixels, *target_map(screen)

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy, weighted so that small lines and the gaps between lines count, plus Dice loss."""
        pictures, target, weight = batch
        logits, target = self.network(recoloured(pictures))[:, 0].float(), target.float()
        entropy = functional.binary_cross_entropy_with_logits(logits, target, weight.float())
        found = logits.sigmoid() * weight
        return entropy + 0.5 * (1 - 2 * (found * target).sum() / (found.sum() + (target * weight).sum() + 1))

    def score(self, batches: list[Batch]) -> dict[str, float]:
        """Precision and recall over pixels."""
        both = found = wanted = 0
        for pictures, target, _ in batches:
            text = self.network(network_input(pictures))[:, 0].sigmoid() > THRESHOLD
            both, found, wanted = (
                both + int((text * target).sum()),
                found + int(text.sum()),
                wanted + int(target.sum()),
            )
        return {"precision": both / max(1, found), "recall": both / max(1, wanted)}
