"""Feeds the training loop from worker processes that draw samples.

A GPU trains several times as fast as the CPU draws, so samples wait in a buffer on the device, and each
is used a few times in different colours.
"""

import itertools
import os
import queue
import random
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from training.rng import Rng

# The arrays of one sample. The first is its picture, H×W×3 bytes, which decides the shapes of the rest.
Sample = tuple[np.ndarray, ...]
Batch = list[Tensor]


def stacked(samples: list[Sample]) -> Batch:
    return [torch.from_numpy(np.stack(arrays)) for arrays in zip(*samples)]


def area(batch: Batch) -> int:
    """The number of pixels in one of a batch's pictures."""
    return batch[0].shape[1] * batch[0].shape[2]


def batches(samples: Iterator[Sample], pixels: int) -> Iterator[Batch]:
    """Groups samples of one shape into batches of about that many pixels."""
    waiting: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
    for sample in samples:
        shape = sample[0].shape
        waiting[shape].append(sample)
        if len(waiting[shape]) * shape[0] * shape[1] >= pixels:
            yield stacked(waiting.pop(shape))
    yield from map(stacked, waiting.values())


class Drawing(IterableDataset):
    """Endless batches, from a different seed in each worker."""

    # The failures of the generator that a worker reports and survives, so that a rare one ends no long run.
    FAILURES = 100

    def __init__(self, draw: Callable[[Rng], Iterator[Sample]], seed: str, pixels: int) -> None:
        self.draw, self.seed, self.pixels = draw, seed, pixels

    def samples(self, rng: Rng) -> Iterator[Sample]:
        for _ in range(self.FAILURES):
            try:
                yield from self.draw(rng)
            except Exception:  # noqa: BLE001
                traceback.print_exc()
        raise RuntimeError("the generator fails too often")

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        # The training loop comes first when there are more workers than cores.
        os.nice(10)
        return batches(self.samples(Rng(f"{self.seed}/{get_worker_info().id}")), self.pixels)


class Ring:
    """The latest samples of one shape."""

    def __init__(self, like: Batch, capacity: int, device: torch.device) -> None:
        self.arrays = [torch.empty((capacity, *a.shape[1:]), dtype=a.dtype, device=device) for a in like]
        self.capacity, self.device, self.added = capacity, device, 0

    def add(self, batch: Batch) -> None:
        rows = torch.arange(self.added, self.added + len(batch[0]), device=self.device) % self.capacity
        for array, new in zip(self.arrays, batch):
            array[rows] = new.to(self.device, non_blocking=True)
        self.added += len(rows)

    def sample(self, count: int) -> Batch:
        rows = torch.randint(min(self.added, self.capacity), (count,), device=self.device)
        return [array[rows] for array in self.arrays]


class Replay:
    """Gives batches of `pixels` pixels, without waiting for the workers once it has a first few."""

    # The batches that each ring holds.
    DEPTH = 100

    def __init__(self, drawing: Drawing, workers: int, pixels: int, device: torch.device) -> None:
        self.pixels, self.device, self.random = pixels, device, random.Random(drawing.seed)
        self.rings: dict[torch.Size, Ring] = {}
        self.fresh: queue.Queue[Batch | Exception] = queue.Queue(workers)
        loader = DataLoader(
            drawing, None, num_workers=workers, pin_memory=device.type == "cuda", in_order=False
        )
        self.closing = threading.Event()
        self.receiver = threading.Thread(target=self.receive, args=(iter(loader),), daemon=True)
        self.receiver.start()
        for _ in range(4 * workers):
            self.add(self.fresh.get())

    def receive(self, source: Iterator[Batch]) -> None:
        try:
            for batch in itertools.takewhile(lambda _: not self.closing.is_set(), source):
                self.fresh.put(batch)
        except Exception as error:  # noqa: BLE001 - `add` raises it in the training thread.
            self.fresh.put(error)

    def add(self, batch: Batch | Exception) -> None:
        if isinstance(batch, Exception):
            raise batch
        shape = batch[0].shape[1:]
        if shape not in self.rings:
            self.rings[shape] = Ring(batch, self.DEPTH * self.pixels // area(batch), self.device)
        self.rings[shape].add(batch)

    @property
    def drawn(self) -> int:
        return sum(ring.added for ring in self.rings.values())

    def batch(self) -> Batch:
        for _ in range(self.fresh.qsize()):
            self.add(self.fresh.get())
        rings = list(self.rings.values())
        ring = self.random.choices(rings, [ring.added * area(ring.arrays) for ring in rings])[0]
        return ring.sample(max(2, self.pixels // area(ring.arrays)))

    def close(self) -> None:
        self.closing.set()
        while self.receiver.is_alive():
            if not self.fresh.empty():
                self.fresh.get()
            self.receiver.join(0.01)


def network_input(pictures: Tensor) -> Tensor:
    """N×H×W×3 bytes as N×3×H×W values from -1 to 1."""
    return pictures.permute(0, 3, 1, 2) / 127.5 - 1


def recoloured(pictures: Tensor) -> Tensor:
    """Like `network_input`, with random changes of colour that keep text as legible as it was."""
    count, device = len(pictures), pictures.device

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(count, 1, 1, channels, device=device).uniform_(low, high)

    order = uniform(0, 1, 3).argsort(-1).expand_as(pictures)
    x = (pictures.gather(3, order) / 255) ** uniform(-0.25, 0.25).exp()
    gain = uniform(0.55, 1.5).clamp(max=1) * uniform(0.75, 1.3, 3).clamp(max=1)
    x = torch.addcmul((1 - gain) * uniform(-1, 1) - gain, x, 2 * gain)
    return (x * uniform(-0.25, 0.75).sign()).permute(0, 3, 1, 2)
