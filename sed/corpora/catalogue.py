"""The official corpora: their archives, checksums and terms."""

from typing import NamedTuple


class Archive(NamedTuple):
    url: str
    size_bytes: int  # for the free-space check only, so it may be approximate
    md5: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Offer(NamedTuple):
    terms: str
    archives: tuple[Archive, ...]


_TUT_TERMS = (
    "TUT Rare Sound Events 2017, Tampere University of Technology. Its backgrounds, mixtures and synthesizer each come"
    " under their own TUT licence agreement, and its events under per-file Freesound licences, some of them"
    " non-commercial. The full terms are among the downloaded files: read them before you use or share the audio."
)
_DEV = "https://zenodo.org/record/401395/files/TUT-rare-sound-events-2017-development."
_BGS = _DEV + "source_data_bgs_and_cvsetup."
_EVAL_RECORD = "https://zenodo.org/record/1160455/files/"
_EVAL = _EVAL_RECORD + "TUT-rare-sound-events-2017-evaluation."
_2016 = "https://archive.org/download/dcase2016_task2_{0}/dcase2016_task2_{0}.zip"

CATALOGUE = {
    "tut-rare-2017": Offer(
        _TUT_TERMS,
        (
            Archive(_DEV + "doc.zip", 21042, "47c424fe90d2bdc53d9fdd84341c2783"),
            Archive(_DEV + "code.zip", 81518, "4cacdf0803daf924a60bf9daa573beb7"),
            Archive(_BGS + "1.zip", 1072175672, "6f1f4156d41b541d1188fcf44c9a8267"),
            Archive(_BGS + "2.zip", 1073378284, "ff5dcbe250e45cc404b7b8a6013002ac"),
            Archive(_BGS + "3.zip", 1069766123, "fb356ae309a40d2f0a38fc1c746835cb"),
            Archive(_BGS + "4.zip", 1070042681, "2a68575b2ec7a69e2cc8b16b87fae0c9"),
            Archive(_BGS + "5.zip", 1073380909, "84e70d855457a18115108e42ec04501a"),
            Archive(_BGS + "6.zip", 1073021941, "048ce898bd434097dd489027f7ba361d"),
            Archive(_BGS + "7.zip", 1069890239, "3ef1c89fcfac39918a5edc5abc6ed29b"),
            Archive(_BGS + "8.zip", 180860904, "69dcb81e70f4e6605e178693afcd7722"),
            Archive(_DEV + "source_data_events.zip", 639119477, "dc4b7eb77078b4cf1b670c6362679473"),
        ),
    ),
    "tut-rare-2017-evaluation": Offer(
        _TUT_TERMS,
        (
            Archive(_EVAL + "doc.zip", 11701, "36db98a94ce871c6bdc5bd5238383114"),
            Archive(_EVAL_RECORD + "LICENSE.txt", 0, "0707857098fc74d17beb824416fb74b1"),
            Archive(_EVAL_RECORD + "FREESOUNDCREDITS.txt", 0, "3ecea52bdb0eadd6e1af52a21f735d6d"),
            Archive(_EVAL + "mixture_data.1.zip", 1071143794, "db4aecd5175dead27ceb2692e7f28bb1"),
            Archive(_EVAL + "mixture_data.2.zip", 1071773516, "e97d5842c46805cdb94e6d4017870cde"),
            Archive(_EVAL + "mixture_data.3.zip", 1073505512, "1fe20c762cecd26979e2c5303c8e9f48"),
            Archive(_EVAL + "mixture_data.4.zip", 1071132551, "5042cd00aed9af6b37a253e24f88554f"),
            Archive(_EVAL + "mixture_data.5.zip", 308314939, "72180597ed5bfaa73491755f74b84738"),
        ),
    ),
    "dcase2016-task2": Offer(
        "DCASE 2016 Task 2, by Grégoire Lafay, IRCCYN. Licence: CC BY 3.0, so credit it wherever you use it.",
        (
            Archive(_2016.format("train_dev"), 120_000_000, "4e1b5e8887159193e8624dec801eb9e7"),
            Archive(_2016.format("test_public"), 314_000_000, "ac98768b39a08fc0c6c2ddd15a981dd7"),
        ),
    ),
}
