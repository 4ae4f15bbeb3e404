"""The Keras side: the front-end layer, cached features, tf.data pipelines, the trainer, run folders and sweeps."""

import os

# TensorFlow then reuses its memory. Otherwise every step of a large network faults in gigabytes of fresh pages.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
