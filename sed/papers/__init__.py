"""One package per paper, to be read beside it.

Each has `recipe` (its settings), `network` (its Keras models), `protocol` (its data and scores), `method` (how a
network is trained and its decoding tuned) and `experiments` (what its tables are made of).
"""
