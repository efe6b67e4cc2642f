"""The source of all random choices in the generator."""

import math
import random
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Rng(random.Random):
    """Python's generator, which is quick for single numbers, with NumPy's for arrays."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(self.getrandbits(64))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def weighted(self, weights: dict[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]
