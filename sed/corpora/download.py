"""Fetching and unpacking an official corpus. Run again, it keeps every archive that is already whole."""

import logging
import shutil
import sys
import zipfile
from pathlib import Path

from filelock import FileLock, Timeout

from sed.corpora.catalogue import Archive, Offer
from sed.errors import InputError

log = logging.getLogger(__name__)

UNFINISHED_FILE = ".unfinished-download"  # while it is there, the folder is not taken for a corpus
RETRIES = 3
UNPACKED_RATIO = 1.6  # a generous guess at how much PCM audio grows when it is unzipped


def download(offer: Offer, folder: Path) -> None:
    log.info("%s", offer.terms)
    store = folder / "archives"
    store.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(store / ".lock", timeout=0):
            todo = [archive for archive in offer.archives if not _unpacked_mark(store, archive).exists()]
            _check_space(todo, store)
            (folder / UNFINISHED_FILE).touch()
            for archive in todo:
                path = _fetch(archive, store)
                if path.suffix == ".zip":
                    _unpack(path, folder)
                    _unpacked_mark(store, archive).touch()
            (folder / UNFINISHED_FILE).unlink()
    except Timeout as error:
        raise InputError(f"{folder}: another download into this folder is running") from error
    log.info("The corpus is in %s. The .zip files in %s can be deleted", folder, store)


def _unpacked_mark(store: Path, archive: Archive) -> Path:
    return store / f".{archive.name}.unpacked"


def _check_space(archives: list[Archive], store: Path) -> None:
    needed = sum(archive.size_bytes * (UNPACKED_RATIO + (not (store / archive.name).exists())) for archive in archives)
    if needed > (free := shutil.disk_usage(store).free):
        raise InputError(f"{store.parent}: needs about {needed / 1e9:.1f} GB, but only {free / 1e9:.1f} GB are free")


def _fetch(archive: Archive, store: Path) -> Path:
    import pooch  # slow to import, and every corpus is checked against this module's UNFINISHED_FILE

    pooch.get_logger().setLevel(logging.WARNING)
    log.info("Fetching %s", archive.name)
    registry, urls = {archive.name: f"md5:{archive.md5}"}, {archive.name: archive.url}
    source = pooch.create(store, "", registry=registry, urls=urls, retry_if_failed=RETRIES)
    try:
        return Path(source.fetch(archive.name, progressbar=sys.stderr.isatty()))
    except ValueError as error:
        raise InputError(f"{archive.name}: arrived truncated or changed (wrong checksum); try again later") from error
    except OSError as error:  # the errors of requests are among these
        raise InputError(f"{archive.name}: could not be fetched ({error}); finished archives are kept") from error


def _unpack(path: Path, folder: Path) -> None:
    log.info("Unpacking %s", path.name)
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                if not (folder / member).resolve().is_relative_to(folder.resolve()):
                    raise InputError(
                        f"{path.name}: holds {member!r}, which lies outside the folder; nothing was unpacked"
                    )
            archive.extractall(folder)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path.name}: not a whole zip file ({error}); delete it and try again") from error
