"""The manual's links lead somewhere, and its commands, its Python and its lessons run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
import soundfile
from conftest import RATE
from nbclient import NotebookClient

import sed.papers
from sed import Detector, recipes
from sed.cli.arguments import parser

ROOT = Path(__file__).parents[1]
PAGES = sorted(page for pattern in ("*", "docs/**/*", "models/*", "export/*/*") for page in ROOT.glob(f"{pattern}.md"))
FEW_MIXTURES = ["mixing.train=40", "mixing.validation=8", "mixing.test=8", "mixing.duration_s=10"]
SMALL = {  # by recipe, what makes its training last seconds
    "compact": [*FEW_MIXTURES, "epoch_batches=40", "spectral_channels=[8,8,8]", "dilations=[8]"],
    "wang2017": FEW_MIXTURES,
    "espi2015-cnn": ["hidden_units=[8]", "staging.repeats=1", "prior_scales=[1]", "switch_penalties=[20]"],
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """The page's calls of sedlite and of the table scripts, without what pipes into them."""
    lines = [line.split("| ")[-1] for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True) for line in lines if re.match(r"\S*sedlite |python reproduce/", line)]


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor.replace("-", " ") in re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)


@pytest.mark.parametrize("paper", ["wang2017", "espi2015"])
def test_a_papers_page_points_at_what_exists(paper):
    table = (ROOT / f"docs/{paper}.md").read_text().split("## Where things are")[1].split("##")[0]
    for row in table.strip().splitlines()[2:]:
        quoted = re.findall(r"`(.*?)`", row)
        source = "".join((ROOT / path).read_text() for path in quoted if path.endswith(".py"))
        assert source, row
        for name in (name for name in quoted if not name.endswith(".py")):
            assert re.search(rf"(def|class) {name.split('.')[-1]}\b", source), row


@pytest.fixture(scope="module")
def workplaces(corpus, run, clip, tmp_path_factory):
    """A folder for each recipe, with the files that the manual names, and the commands that have been run there."""
    places = {}
    for recipe in (*SMALL, None):
        folder = tmp_path_factory.mktemp("manual")
        soundfile.write(folder / "night.wav", clip, RATE)
        for name in ("CORPUS", "my_sounds"):
            (folder / name).symlink_to(corpus.root)
        for name in ("run", "RUN") * (recipe is None):
            shutil.copytree(run.folder, folder / name)
        places[recipe] = folder, []
    return places


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_name)
def test_the_commands(page, workplaces, sedlite, monkeypatch):
    """Training is cut short. What needs a microphone, the internet or a cluster is only parsed, or left out."""
    recipe = next((words[2] for words in commands(page) if words[1] == "train"), None)
    folder, done = workplaces[recipe]
    monkeypatch.chdir(folder)
    for words in [words for words in commands(page) if words not in done]:
        program, first, *rest = words
        if program == "python":
            assert (ROOT / first).exists()
            if rest[0] == "CORPUS":
                subprocess.run([sys.executable, ROOT / first, *rest, "--budget", "smoke"], check=True)
        elif first == "download" or "--device" in rest:
            parser().parse_args([first, *rest])
        elif first == "listen":
            with Path("night.wav").open() as pipe:
                subprocess.run([sys.executable, "-m", "sed", first, *rest], stdin=pipe, check=True)
        else:
            small = ["--epochs=2", *(f"--set={setting}" for setting in SMALL[recipe])] if first == "train" else []
            result = sedlite(first, *rest, *small, *["--count=2"] * (first == "mix"))
            assert result.status == 0, (words, result.err)
        done.append(words)


@pytest.mark.slow
def test_the_python_examples(corpus, clip, clip_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip_file, "night.wav")
    Path("CORPUS").symlink_to(corpus.root)
    names = {"blocks": np.array_split(clip, 7)}
    for example in blocks(ROOT / "docs/commands.md", "python"):
        exec(example, names)
    assert names["scores"].shape == (501, 3) and names["model"](clip[None]).shape == (1, 501, 3)


@pytest.mark.slow
def test_the_third_paper(sedlite, corpus, clip_file, tmp_path, monkeypatch):
    (tmp_path / "linear").mkdir()
    for name, source in zip(("recipe", "method", "protocol"), blocks(ROOT / "CONTRIBUTING.md", "python"), strict=True):
        (tmp_path / f"linear/{name}.py").write_text(source)
    monkeypatch.setattr(sed.papers, "__path__", [*sed.papers.__path__, str(tmp_path)])
    from sed.papers.linear.recipe import Recipe

    monkeypatch.setitem(recipes.RECIPES, "linear", Recipe())
    small = [f"--set={setting}" for setting in FEW_MIXTURES]
    assert sedlite("train", "linear", corpus.root, "--out", tmp_path / "run", "--epochs", 3, *small).status == 0
    assert sedlite("export", tmp_path / "run", "--out", tmp_path / "linear.tflite", "--int8").status == 0
    assert "babycry" in {event.label for event in Detector(tmp_path / "linear.tflite").detect(clip_file)}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    return tmp_path_factory.mktemp("lessons")


@pytest.mark.slow
@pytest.mark.parametrize("lesson", sorted(ROOT.glob("docs/lessons/*.ipynb")), ids=lambda lesson: lesson.stem)
def test_a_lesson_runs_with_pictures_and_sound(lesson, classroom, monkeypatch):
    monkeypatch.setenv("SEDLITE_BUDGET", "smoke")
    monkeypatch.delenv("SEDLITE_CORPUS", raising=False)
    notebook = nbformat.read(lesson, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": classroom}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown) and any("<audio" in data.get("text/html", "") for data in shown)
