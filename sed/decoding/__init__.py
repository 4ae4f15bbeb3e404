"""Frame scores -> events.

A model file stores one `Decoding`. Each kind offers `stream`, which takes scores in blocks of any size and finds
any number of events, and `one_event`, which takes a whole clip and finds at most one per class.
"""

from sed.decoding.hmm import Hmm, HmmDecoding
from sed.decoding.peak import PeakDecoding, PeakRule
from sed.decoding.runs import Decoder, Span
from sed.decoding.threshold import Rule, ThresholdDecoding

Decoding = ThresholdDecoding | HmmDecoding | PeakDecoding

__all__ = ["Decoder", "Decoding", "Hmm", "HmmDecoding", "PeakDecoding", "PeakRule", "Rule", "Span", "ThresholdDecoding"]
