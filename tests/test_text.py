"""A user's labels stay text wherever they go. C source is in test_firmware.py."""

import csv
import io
import shutil

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from sed import files, labels, tables

HOSTILE = ['a"b\n*/', "=1+1", "$x_$", "../../up", "[red]a|b<i>", "_a_ *b* `c`"]


def test_spreadsheets_get_no_formula():
    text = tables.as_csv(pd.DataFrame({"=head": [*HOSTILE, "@x", "-1+1"], "rate": -0.5}))
    rows = list(csv.reader(io.StringIO(text)))
    assert [row[0] for row in rows if row[0].startswith("'")] == ["'=head", "'=1+1", "'@x", "'-1+1"]
    assert rows[1] == [HOSTILE[0], "-0.5000"]


def test_markdown_shows_each_label_in_its_own_cell():
    tokens = MarkdownIt().enable("table").parse(tables.as_markdown(pd.DataFrame({"label": HOSTILE})))
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", tables.printable(x))] for x in HOSTILE
    ]


def test_no_label_steers_a_path(tmp_path):
    names = [files.safe_name(label) for label in [*HOSTILE, "..", "", "A", "a", "é", "è"]]
    assert len({name.lower() for name in names}) == len(names)
    assert all((tmp_path / name).resolve().parent == tmp_path for name in names)


@pytest.mark.slow
def test_such_labels_go_all_the_way(sedlite, corpus, clip_file, tmp_path):
    root = shutil.copytree(corpus.root, tmp_path / "corpus")
    mapped = dict(zip(corpus.labels, ['../a"b\n*/', "=1+1", "$x_$"], strict=True))
    pd.DataFrame(mapped.items(), columns=["label", "class"]).to_csv(root / "label_map.csv", index=False)
    small = [
        "--set",
        "mixing.train=60",
        "--set",
        "mixing.validation=20",
        "--set",
        "mixing.duration_s=10",
        "--epochs",
        3,
    ]
    out = tmp_path / "out"
    for command in (
        ["train", "wang2017", root, "--out", out / "run", *small],
        ["export", out / "run", "--out", out / "m.tflite", "--c-source", out / "c"],
        [
            "detect",
            clip_file,
            "--model",
            out / "m.tflite",
            "--out",
            out / "e.tsv",
            "--scores",
            out / "s.csv",
            "--plot",
        ],
        ["mix", root, "--out", out / "mix", "--count", 2],
    ):
        result = sedlite(*command)
        assert result.status == 0, result.err
    assert mapped["babycry"] in {event.label for events in labels.read(out / "e.tsv").values() for event in events}
    assert "'=1+1" in pd.read_csv(out / "s.csv").columns
    assert {path.name for path in tmp_path.iterdir()} == {"corpus", "out", "clip.wav"}
    assert len(list(out.glob("run/networks/*/network.keras"))) == len(list(out.glob("mix/*/"))) == 3
