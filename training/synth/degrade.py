"""What happens to a picture between the program and the capture: scaling, blur and compression."""

import cv2
import numpy as np

from training.rng import Rng


def compress(rng: Rng, picture: np.ndarray, lowest_quality: int) -> np.ndarray:
    """A round trip through JPEG, whose blocks and halved chroma are also those of video."""
    x, y = rng.randrange(8), rng.randrange(8)
    padded = cv2.copyMakeBorder(picture, y, 0, x, 0, cv2.BORDER_REPLICATE)
    data = cv2.imencode(".jpg", padded, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(lowest_quality, 92)])[1]
    return cv2.imdecode(data, cv2.IMREAD_COLOR)[y:, x:]


def degrade(rng: Rng, picture: np.ndarray, cap: float) -> np.ndarray:
    """Damages a picture less when its capitals are fewer pixels high."""
    if rng.chance(0.03):
        # Subpixel antialiasing samples red and blue a third of a pixel apart.
        picture = picture.copy()
        picture[:, 1:, 2] = cv2.addWeighted(picture[:, 1:, 2], 0.67, picture[:, :-1, 2], 0.33, 0)
        picture[:, :-1, 0] = cv2.addWeighted(picture[:, :-1, 0], 0.67, picture[:, 1:, 0], 0.33, 0)
    if cap >= 14 and rng.chance(0.03):
        picture = picture.copy()
        picture[:: rng.randint(2, 3)] //= 2
    if rng.chance(0.14):
        picture = cv2.GaussianBlur(picture, (0, 0), max(0.4, cap * rng.uniform(0.02, 0.06)))
    if rng.chance(0.08):
        noise = rng.arrays.standard_normal(picture.shape, np.float32) * rng.uniform(2, 12)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if rng.chance(0.17):
        picture = compress(rng, picture, 18 if cap >= 16 else 45 if cap >= 10 else 70)
    return picture
