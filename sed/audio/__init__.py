"""Files, arrays and streams -> blocks of mono float32 samples, read one way everywhere."""

from sed.audio.conditioning import ChannelMixer, Conditioner, condition
from sed.audio.reading import Source, find_audio, open_array, open_file, read

__all__ = [
    "ChannelMixer",
    "Conditioner",
    "Source",
    "condition",
    "find_audio",
    "open_array",
    "open_file",
    "read",
]
