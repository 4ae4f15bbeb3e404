"""sedlite as users get it: in a fresh environment, outside the checkout, beside a `models.py` of their own."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from sed import modelfile

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


@pytest.fixture
def shell(tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run(sys.executable, "-m", "venv", "env")
    (tmp_path / "models.py").write_text("raise SystemExit('the user has a module of this name')")
    return run


def assert_detects_in_a_base_install(shell, clip_file):
    installed = shell("env/bin/pip", "list").lower()
    assert not any(heavy in installed for heavy in ("tensorflow", "keras", "librosa"))
    for name in modelfile.shipped_models():
        assert shell("env/bin/python", "-m", "sed", "detect", clip_file, "--model", name).startswith("filename\tonset")
    assert "babycry" in shell("env/bin/sedlite", "detect", clip_file, "--model", "wang2017")


def test_the_wheel_detects_and_with_its_extra_runs_the_demo(shell, clip_file, tmp_path):
    shell("env/bin/pip", "wheel", "--no-deps", ROOT)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "sed/py.typed" in names and all(name.startswith(("sed/", "sedlite-")) for name in names)
    shell("env/bin/pip", "install", wheel)
    assert_detects_in_a_base_install(shell, clip_file)

    shell("env/bin/pip", "install", "--no-compile", "--constraint", pinned(tmp_path), f"{wheel}[train]")
    assert "gunshot" in shell("env/bin/sedlite", "demo")
    assert (tmp_path / "sedlite-demo/gunshot.png").exists()


def pinned(folder):
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if "==" in line]
    (folder / "pins.txt").write_text("\n".join(lines))
    return folder / "pins.txt"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_an_install_from_a_git_url_detects(shell, clip_file, tmp_path):
    """From a repository of its own, because the checkout may be none, or hold work that is not committed."""
    for name in ("sed", "models"):
        shutil.copytree(ROOT / name, tmp_path / "repository" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "repository")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "all"]):
        shell(*git, *words)
    shell("env/bin/pip", "install", f"git+{(tmp_path / 'repository').as_uri()}")
    assert_detects_in_a_base_install(shell, clip_file)
