"""Whether a map on the screen shows a gene, judged from a screenshot and so in the same way for any viewer."""

from base64 import b64decode, b64encode

import numpy as np
from playwright.sync_api import Page
from scipy.stats import spearmanr

_DECODE = """async (png) => {
    const image = await createImageBitmap(new Blob([Uint8Array.fromBase64(png)]));
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    pen.drawImage(image, 0, 0);
    return [image.width, new Uint8Array(pen.getImageData(0, 0, image.width, image.height).data.buffer).toBase64()];
}"""
_FAINTEST, _RIM = 24, 2


def likeness(page: Page, canvas: str, positions: np.ndarray, counts: np.ndarray) -> float:
    """The rank correlation of the cells' counts with how far the colour at each is from that of the cells with none."""
    alone = f"* {{ visibility: hidden !important }} {canvas} {{ visibility: visible !important }}"
    width, encoded = page.evaluate(_DECODE, b64encode(page.locator(canvas).screenshot(style=alone)).decode())
    pixels = np.frombuffer(b64decode(encoded), np.uint8).reshape(-1, width, 4)[_RIM:-_RIM, _RIM:-_RIM, :3].astype(float)
    rows, columns = np.nonzero(np.abs(pixels - pixels[0, 0]).sum(axis=2) > _FAINTEST)
    if not len(rows):
        return 0.0
    across, up = ((positions - positions.min(axis=0)) / np.ptp(positions, axis=0)).T

    def correlation(radius: int) -> float:
        x = columns.min() + radius + across * (np.ptp(columns) - 2 * radius)
        y = rows.max() - radius - up * (np.ptp(rows) - 2 * radius)
        colours = pixels[y.round().astype(int), x.round().astype(int)]
        gaps = np.linalg.norm(colours - np.median(colours[counts == 0], axis=0), axis=1)
        return spearmanr(gaps, counts).statistic if gaps.std() else 0.0

    # The outermost cells' centres lie one radius inside what is painted, and viewers choose their own radius.
    return float(max(map(correlation, range(6))))
