"""A run -> one verified .tflite file, and C source for firmware. Start at `export.export`."""
