import io
import json
import os
import pty
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from conftest import RATE, assert_refused

from sed.audio import live


@pytest.fixture
def listen(float_file):
    def start(*options, **streams):
        command = [
            sys.executable,
            "-m",
            "sed",
            "listen",
            "--model",
            float_file,
            "--classes",
            "babycry",
            *options,
        ]
        return subprocess.Popen(command, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams)

    return start


def pcm(samples):
    return (samples * 32768).astype("<i2").tobytes()


def test_raw_pcm_gives_the_events_of_the_file(listen, detector, clip):
    out, err = listen("--json").communicate(pcm(clip) + b"\0")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["type"] for line in lines] == ["start", "end"] * 2
    assert [(line["onset"], line["offset"], line["event_label"]) for line in lines[1::2]] == detector.detect(
        (clip, RATE)
    )
    assert b"dropped" in err


def test_a_wav_header_is_obeyed(listen, detector, clip):
    wav = io.BytesIO()
    soundfile.write(wav, np.stack([clip, 0 * clip], axis=1), 17_000, "PCM_24", format="WAV")
    out, err = listen().communicate(wav.getvalue())
    onsets_s = [float(line.split()[1]) for line in out.splitlines() if line.startswith(b"end")]
    assert onsets_s == [event.onset for event in detector.detect((clip, 17_000))] != []
    assert b"17000 Hz" in err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_start_is_flushed_at_once_and_a_stop_closes_it(listen, clip, stop):
    with listen() as process:
        process.stdin.write(pcm(clip[: int(2.9 * RATE)]))
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"start\t")
        process.send_signal(stop)
        assert process.stdout.readline().startswith(b"end\t")
        assert process.wait(10) == 0


def test_a_terminal_shows_the_level_and_clipping(listen):
    ours, theirs = pty.openpty()
    listen(stderr=theirs).communicate(pcm(np.repeat([0.1, 0.999], 1600)))
    shown = os.read(ours, 4096).decode()
    assert "-20 dBFS" in shown and shown.count("CLIPPING") == 1


def test_a_microphone_and_its_dropped_audio(sedlite, float_file, clip, monkeypatch):
    class InputStream(io.BytesIO):
        samplerate = RATE
        blocks = enumerate(clip.reshape(-1, 1600, 1))

        def __init__(self, samplerate, *, device, **_):
            if device != 3:
                raise ValueError("No input device matching")

        def read(self, frames):
            number, block = next(self.blocks, (None, None))
            if block is None:
                raise KeyboardInterrupt
            return block, number == 40

    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(InputStream=InputStream, PortAudioError=OSError))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    result = sedlite("listen", "--model", float_file, "--classes", "babycry", "--device", 3)
    assert (result.status, result.out.count("end\t"), result.err.count("audio was dropped")) == (0, 2, 1)
    assert_refused(sedlite("listen", "--model", float_file, "--device", "usb"), "no such microphone")


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32"])
def test_piped_pcm_is_decoded_as_soundfile_decodes_it(subtype):
    wav = io.BytesIO()
    soundfile.write(wav, np.random.default_rng(0).uniform(-1, 1, (5000, 2)), RATE, subtype, format="WAV")
    piped = np.concatenate(list(live.open_pipe(io.BytesIO(wav.getvalue()), 8000, 1).raw_blocks))
    np.testing.assert_array_equal(piped, soundfile.read(io.BytesIO(wav.getvalue()), dtype="float32")[0])
