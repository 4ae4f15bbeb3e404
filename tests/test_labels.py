import pandas as pd
import pytest
import sed_eval
from hypothesis import given
from hypothesis import strategies as st

from sed import Event, InputError, labels
from sed.labels.reading import parse

TABLE = {"a b.wav": [Event(1.5, 2.25, "bébé cry"), Event(3.0, 4.0, "dog")], "quiet.wav": []}
EVENTS = TABLE["a b.wav"]
HEADER = "filename\tonset\toffset\tevent_label\n"
BODY = "a b.wav\t1.5\t2.25\tbébé cry\na b.wav\t3\t4\tdog\n"
CLEAN = HEADER + BODY + "quiet.wav\n"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "labels.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return labels.read(tmp_path / "labels.txt")

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", ";").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace(".5", ",5").replace(".25", ",25"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n\t\t\t\n"),
        "Night survey, 2026\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace("\t", ";"),
        "Night survey\n" + BODY + "quiet.wav",
        "Label,OFFSET,File Name,Onset (s),notes\nbébé cry,2.25,a b.wav,1.5,loud\ndog,4,a b.wav,3\n,,quiet.wav,",
        ",filename,onset,offset,event_label\n0,a b.wav,1.5,2.25,bébé cry\n1,a b.wav,3,4,dog\n2,quiet.wav,,,",
        HEADER + BODY + "quiet.wav\t\t\t\n",
        HEADER + BODY + "quiet.wav\tnan\tNaN\tnan\n",
        HEADER + BODY + HEADER + "quiet.wav\n",
        "quiet.wav\n" + BODY,
        BODY + "quiet.wav\tnan\tnan\tnan",
        BODY.replace(".wav\t", ".wav\tstreet\t") + "quiet.wav",
        '"a b.wav","1,5","2,25","bébé cry"\n"a b.wav","3","4","dog"\n"quiet.wav"',
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == TABLE


@pytest.mark.parametrize(
    "text",
    [
        "1.500000\t2.250000\tbébé cry\n\\\t100.0\t4000.0\n3,000000\t4,000000\tdog\n",
        RAVEN + "Call Type\n" + "".join(
            f"{n}\t{view} 1\t1\t{e.onset}\t{e.offset}\t0\t8000\t{e.label}\n"
            for n, e in enumerate(EVENTS) for view in ("Waveform", "Spectrogram")
        ),
        RAVEN + "Delta Time (s)\tBird\n" + "".join(
            f"{n}\tS\t1\t{a}\t{b}\t0\t1\t1\t{c}\n" for n, (a, b, c) in enumerate(EVENTS)
        ),
    ],
)  # fmt: skip
def test_audacity_and_raven(read, text):
    assert read(text) == {labels.UNNAMED: EVENTS}


def test_audacitys_points_empty_labels_and_stray_quotes(read):
    assert read('1\t1\t\n2\tclick\n3\t4\t"so he said\n5\t6\t7\n')[""] == [
        (1, 1, ""),
        (2, 2, "click"),
        (3, 4, '"so he said'),
        (5, 6, "7"),
    ]


def test_raven_over_several_files_counts_from_each_files_start(read):
    text = RAVEN + "Begin File\tFile Offset (s)\tAnnotation\n1\tS\t1\t61.5\t62.25\t0\t1\tb.wav\t1.5\tdog\n"
    assert read(text) == {"b.wav": [(1.5, 2.25, "dog")]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "\na.wav\t2\t1\tdog", r"labels.txt, line 3: the offset 1 is before the onset 2; swap"),
        ("filename\tevent_labels\na.wav\tdog,cat", r"labels.txt, line 1: the table has no times; it needs"),
        ("a.wav\tdog,cat", r"line 1: the row has no times; it needs"),
        (HEADER + "a.wav\t\t\tdog", "line 2: '' is not a time"),
        (HEADER + "a.wav\t0:01.5\t0:02\tdog", "line 2: '0:01.5' is not a time"),
        (HEADER + "a.wav\t-1\t2\tdog", "line 2: a time is outside"),
        (HEADER + "a.wav\t1\t1e999\tdog", "line 2: a time is outside"),
        (HEADER + "a.wav\t1\t2\tdog\n\t3\t4\tdog", "line 3: the file name is missing"),
        ("a.wav,1,5,2,25,dog", "line 1: too many cells"),
        ("a.wav 1.5 2.25 dog", "line 1: no columns found"),
        ("1.5\t2.25\tdog\n3 4 dog", "line 2: a row without times"),
        ("a.wav\t1.5\t2.25\tdog\na.wav 3 4 dog", "line 2: no columns found"),
        ('a.wav,1,2,"dog\nb.wav,1,2,cat', "line 1: .*quotation marks"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


any_label = st.one_of(
    st.sampled_from(['a"b\n*/', "=1+1", "$x_$", "nan", "1,5", '"', " x"]), st.text(min_size=1)
).filter(lambda label: label.strip() and "\0" not in label)
times = st.floats(0, 1e5)
events = st.lists(
    st.builds(lambda a, b, label: Event(min(a, b), max(a, b), label), times, times, any_label), max_size=4
)
names = st.from_regex(r"[aé01]([aé01,; /]{0,8}[a1;])?\.wav", fullmatch=True)


@given(st.dictionaries(names, events, min_size=1, max_size=3), st.sampled_from(labels.FORMATS))
def test_what_we_write_we_read_back(table, file_format):
    if file_format in labels.ONE_RECORDING_FORMATS:
        table = {"": table.popitem()[1] or EVENTS}
    assert parse(labels.render(table, file_format), "x") == table


@pytest.mark.parametrize("file_format", ["tsv", "csv", "sed_eval", "audacity"])
def test_sed_eval_loads_what_we_write(tmp_path, file_format):
    path = tmp_path / f"events.{file_format if file_format.endswith('sv') else 'txt'}"
    path.write_text(labels.render(TABLE, file_format), encoding="utf-8")
    options = {"tsv": {"file_format": "CSV"}, "csv": {"delimiter": ","}}.get(file_format, {})  # for the header row
    loaded = sed_eval.io.load_event_list(str(path), **options)
    assert [(e.onset, e.offset, e.event_label) for e in loaded if isinstance(e.onset, float)] == EVENTS


@pytest.mark.parametrize(("file_format", "separator"), [("tsv", "\t"), ("csv", ","), ("raven", "\t")])
def test_pandas_loads_what_we_write(tmp_path, file_format, separator):
    table = TABLE | {"z.wav": [Event(1.0, 2.0, 'a"b\n*/')]}
    (tmp_path / "t").write_text(labels.render(table, file_format), encoding="utf-8")
    assert pd.read_csv(tmp_path / "t", sep=separator).iloc[:, -1].dropna().tolist() == [
        "bébé cry",
        "dog",
        'a"b\n*/',
    ]
