"""Against a server of the test's own, on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from conftest import assert_refused

from sed.corpora import catalogue


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def site(sedlite, tmp_path, monkeypatch):
    """`answers` holds what each path gives, one reply after another; the last is repeated."""
    answers, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path[1:])
            replies = answers[self.path[1:]]
            body = replies.pop(0) if len(replies) > 1 else replies[0]
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def offer(archives, size_bytes=100):
        answers.update({name: [content] for name, content in archives.items()})
        listed = [
            catalogue.Archive(
                f"http://127.0.0.1:{server.server_port}/{name}", size_bytes, hashlib.md5(content).hexdigest()
            )
            for name, content in archives.items()
        ]
        monkeypatch.setitem(catalogue.CATALOGUE, "tut-rare-2017", catalogue.Offer("The terms.", tuple(listed)))

    offer({"a.zip": zipped(**{"top/a.txt": "A"}), "b.zip": zipped(**{"top/b.txt": "B"})})
    folder = tmp_path / "data"
    yield SimpleNamespace(
        offer=offer,
        answers=answers,
        asked=asked,
        folder=folder,
        get=lambda: sedlite("download", "tut-rare-2017", folder),
    )
    server.shutdown()
    server.server_close()


def test_terms_come_first_and_a_bad_transfer_is_retried(site):
    site.answers["a.zip"].insert(0, b"half")
    result = site.get()
    assert result.status == 0 and result.err.startswith("The terms.")
    assert [path.read_text() for path in sorted(site.folder.glob("top/*"))] == ["A", "B"]
    assert site.get().status == 0 and site.asked == ["a.zip", "a.zip", "b.zip"]


@pytest.mark.parametrize(
    ("reply", "words"), [(None, "b.zip: could not be fetched"), (b"PK", "b.zip: arrived truncated")]
)
def test_a_bad_archive_is_named_and_finished_ones_are_kept(site, sedlite, reply, words):
    good, site.answers["b.zip"] = site.answers["b.zip"], [reply]
    assert_refused(site.get(), words)
    assert_refused(sedlite("mix", site.folder, "--out", site.folder.parent / "x"), "has not finished")
    site.answers["b.zip"] = good
    assert site.get().status == 0 and site.asked.count("a.zip") == 1


def test_nothing_is_unpacked_outside_the_folder(site):
    site.offer({"a.zip": zipped(**{"../escaped.txt": "x"})})
    assert_refused(site.get(), "outside the folder")
    assert not list(site.folder.parent.rglob("escaped.txt"))


def test_too_little_space_is_refused_before_fetching(site):
    site.offer({"a.zip": zipped()}, size_bytes=10**16)
    assert_refused(site.get(), "are free")
    assert site.asked == []
