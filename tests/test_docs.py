"""The manual's links lead somewhere, and its Python runs."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md"), *ROOT.glob("export/*/*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor.replace("-", " ") in re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)


@pytest.mark.slow
def test_the_python_examples(corpus, clip, clip_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip_file, "night.wav")
    Path("CORPUS").symlink_to(corpus.root)
    names = {"blocks": np.array_split(clip, 7)}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/commands.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["scores"].shape == (501, 3) and names["model"](clip[None]).shape == (1, 501, 3)
