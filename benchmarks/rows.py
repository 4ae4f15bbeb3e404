"""What is raced against what."""

from typing import NamedTuple

CANDIDATE_STEP = 43  # sed_eval tries one in this many of the search's candidates


class Peer(NamedTuple):
    name: str
    function: str  # in `benchmarks.peers`
    sample: float | None = None  # a slow peer gets at most this size, and its time is scaled up in proportion
    share: float = 1  # of the work on any input, that it does


class Row(NamedTuple):
    title: str
    make: str  # in `benchmarks.inputs`
    unit: str
    small: float
    usual: float
    function: str  # in `benchmarks.ours`
    command: str | None  # sedlite's arguments, with {} for the input's folder
    peers: tuple[Peer, ...]


KERAS, NUMPY = Peer("librosa + Keras", "with_keras:wang2017"), Peer("tuned NumPy", "with_numpy:wang2017")
VITERBI = Peer("Keras + librosa's Viterbi", "with_keras:espi2015", sample=15)
LIBROSA = Peer("librosa", "with_librosa:mixing")
CANDIDATES = Peer("sed_eval", "with_sed_eval:search", share=1 / CANDIDATE_STEP)
SED_EVAL = Peer("sed_eval", "with_sed_eval:score", sample=1000)
WANG, SCORE = "detect {} --model wang2017", "score {}/reference.tsv {}/estimate.tsv"

ROWS = {
    "wang44": Row("`wang2017`, 44.1 kHz", "recording_44k", "min", 0.5, 60, "wang2017", WANG, (KERAS, NUMPY)),
    "wang16": Row("`wang2017`, 16 kHz", "recording_16k", "min", 0.5, 60, "wang2017", WANG, (KERAS, NUMPY)),
    "clips": Row("`wang2017`, 30 s clips", "clips", "clips", 10, 1000, "wang2017", WANG, (KERAS._replace(sample=120),)),
    "espi": Row("`espi2015`", "recording_16k", "min", 0.5, 60, "espi2015", "detect {} --model espi2015", (VITERBI,)),
    "compact": Row("`compact`", "recording_16k", "min", 0.5, 60, "compact", "detect {}", ()),
    "mixing": Row("mixing and features, 30 backgrounds", "corpus", "mixtures", 10, 500, "mixing", None, (LIBROSA,)),
    "mixing300": Row("the same, 300 backgrounds", "varied_corpus", "mixtures", 10, 500, "mixing", None, (LIBROSA,)),
    "search": Row("threshold search", "validation_scores", "clips", 10, 250, "search", None, (CANDIDATES,)),
    "files": Row("`score`, many files", "labels_of_many_files", "files", 10, 10_000, "score", SCORE, (SED_EVAL,)),
    "events": Row("`score`, one file", "labels_of_one_file", "events", 20, 20_000, "score", SCORE, (SED_EVAL,)),
}
