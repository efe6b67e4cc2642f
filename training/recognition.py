"""What the recogniser is trained to do, and how it is scored."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.alphabet import CLASS_OF, CLASSES, UNREADABLE
from training.networks import FEATURES, Recognizer
from training.replay import Batch, Sample, network_input, recoloured
from training.rng import Rng
from training.synth.crops import STRIDE, Crop, CropMaker
from training.synth.labels import SHAPE_SIZE
from training.synth.library import Library

# A reading counts as sure when its weakest character has this probability.
SURE = 0.9


def encoded(crop: Crop) -> Sample:
    """The picture, its classes padded with blanks, and the class and shape of the glyph at each step."""
    steps = crop.pixels.shape[1] // STRIDE
    text, under = np.zeros((2, steps), np.uint8)
    shapes = np.zeros((steps, math.prod(SHAPE_SIZE)), np.uint8)
    text[: len(crop.chars)] = [CLASS_OF[char.label] for char in crop.chars[:steps]]
    # Narrow glyphs come last, so that each keeps a step.
    for char in sorted(crop.chars, key=lambda char: char.left - char.right):
        first = min(max(0, round(char.left / STRIDE)), max(0, int((char.left + char.right) / 2 / STRIDE)))
        span = slice(first, max(first + 1, round(char.right / STRIDE)))
        under[span] = CLASS_OF[char.label]
        shapes[span] = 0 if char.shape is None else char.shape.ravel()
    return crop.pixels, text, under, shapes


def decode(probabilities: np.ndarray, classes: list[str] = CLASSES) -> tuple[str, float]:
    """The greedy reading of steps × classes, and the probability of its weakest character."""
    best = zip(probabilities.argmax(1).tolist(), probabilities.max(1).tolist())
    runs = [
        (classes[index], max(p for _, p in run)) for index, run in itertools.groupby(best, lambda b: b[0])
    ]
    text = "".join(char for char, _ in runs)
    return " ".join(text.split()), min((p for char, p in runs if char.strip()), default=1.0)


class Recognition(nn.Module):
    """The recogniser, with a head that only training uses."""

    BATCH_PIXELS = 1024 * 32 * 128

    def __init__(self) -> None:
        super().__init__()
        self.network = Recognizer()
        self.redraw = nn.Linear(FEATURES, math.prod(SHAPE_SIZE))

    @staticmethod
    def samples(library: Library, rng: Rng) -> Iterator[Sample]:
        maker = CropMaker(rng, library)
        while True:
            yield encoded(maker.draw())

    def loss(self, batch: Batch) -> Tensor:
        """The loss for each step. Beside CTC, two terms make the features fit for learning a font.

        One has each character come out at a step that lies on its glyph. The other has the features at
        those steps redraw the glyph, so that they keep its shape even when it has no name.
        """
        pictures, text, under, shapes = batch
        logits, features = self.network(recoloured(pictures))
        count, steps, _ = logits.shape
        log_p = logits.float().log_softmax(2)
        lengths = (text > 0).sum(1).tolist()
        ctc = functional.ctc_loss(
            log_p.transpose(0, 1), text.long(), [steps] * count, lengths, reduction="sum", zero_infinity=True
        )
        own = log_p.gather(2, under.long()[..., None])[..., 0]
        misplaced = -torch.logaddexp(log_p[..., 0], own.masked_fill(under == 0, -100)).mean()
        redrawn = functional.binary_cross_entropy_with_logits(
            self.redraw(features), shapes / 255, reduction="none"
        )
        return ctc / (count * steps) + 0.1 * misplaced + 0.25 * (redrawn.mean(2) * shapes.any(2)).mean()

    def score(self, batches: list[Batch]) -> dict[str, float]:
        """The shares of lines that are read exactly, that are read surely, and of those that are wrong."""
        results = []
        for pictures, texts, *_ in batches:
            outputs = self.network(network_input(pictures))[0].softmax(2).cpu().numpy()
            for output, classes in zip(outputs, texts.tolist()):
                text, confidence = decode(output)
                truth = "".join(CLASSES[index] for index in classes)
                if UNREADABLE not in truth:
                    results.append((text == truth, confidence >= SURE and UNREADABLE not in text))
        right, sure = np.array(results).T
        return {
            "exact": right.mean(),
            "sure": sure.mean(),
            "wrong if sure": (sure & ~right).sum() / max(1, sure.sum()),
        }
