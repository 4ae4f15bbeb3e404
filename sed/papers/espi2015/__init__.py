"""Miquel Espi, Masakiyo Fujimoto, Keisuke Kinoshita and Tomohiro Nakatani, "Exploiting spectro-temporal locality in
deep learning based acoustic event detection", EURASIP Journal on Audio, Speech, and Music Processing 2015:26."""
