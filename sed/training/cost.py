"""Roughly what a sweep will take, said before it starts."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

EFFICIENCY = 0.35  # of the machine's rate on one large matrix product, as training reached on two x86 cores


class Cost(NamedTuple):
    """Of training one network for all its epochs."""

    multiplies: float
    weight_bytes: float
    feature_bytes: dict[object, float]  # under keys that are equal where networks share the features


def estimate(costs: Sequence[Cost]) -> str:
    matrix = np.ones((1024, 1024), np.float32)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    minutes = sum(cost.multiplies for cost in costs) / (EFFICIENCY * 1024**3 / min(seconds)) / 60
    features = {key: size for cost in costs for key, size in cost.feature_bytes.items()}
    gigabytes = (sum(features.values()) + sum(cost.weight_bytes for cost in costs)) / 1e9
    duration = f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.0f} h"
    return f"roughly {duration} on this machine's processor if none stops early, and {gigabytes:.1f} GB"
