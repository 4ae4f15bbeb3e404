"""The Keras side: the front-end layer, cached features, tf.data pipelines, the trainer, run folders and sweeps."""
