"""Sound event detection: train in Keras, export one .tflite file, detect anywhere."""

import os

import numpy as np

from sed.detector import Detector
from sed.errors import InputError
from sed.events import Event

__all__ = ["Detector", "Event", "InputError"]
__version__ = "0.1.0"

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # read once, when TensorFlow is first imported
# Once glibc has freed a block this large, it reuses smaller ones instead of returning their pages to the system.
np.empty(30 << 20, np.uint8)
