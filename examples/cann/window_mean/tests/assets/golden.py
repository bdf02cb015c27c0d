"""What WindowMean computes, registered as TTK expects."""

import numpy as np

__golden__ = {"kernel": {"window_mean": "window_mean_golden"}}


def window_mean_golden(x, scale=None, *, window, axis=-1, keep_tail=False, **kwargs):
    if window < 1:
        raise ValueError("window must be positive")
    rows = np.moveaxis(x, axis, -1).astype(np.float64)
    length = rows.shape[-1]
    if scale is not None:
        rows = rows * scale.reshape(length)
    starts = np.arange(0, length if keep_tail else length - window + 1, window)
    sums = np.add.reduceat(rows[..., : len(starts) * window], starts, axis=-1)
    means = sums / np.minimum(window, length - starts)
    return np.moveaxis(means, -1, axis).astype(x.dtype)
