"""The generated header and the example's decoder, compiled against a stand-in for TFLite Micro's resolver."""

import re
import shutil
import subprocess
from pathlib import Path

import msgspec
import numpy as np
import pytest

from sed import Detector
from sed.decoding import PeakDecoding, PeakRule, Rule, ThresholdDecoding
from sed.tflite import c_source, graph, runtimes

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

EXAMPLE = Path(__file__).parents[1] / "export" / "microcontroller"
LABELS = ('a"b\n*/', "=1+1??/", "bébé\\1")
RULES = (Rule(0.5, 0.0, 1, 1, 0), Rule(0.3, 0.7, 9, 40, 5), Rule(0.6, -0.2, 27, 1500, 50))
PEAK_RULES = (PeakRule(0.5, 0.5, 0, 0), PeakRule(0.8, 0.3, 5, 14), PeakRule(0.9, 0.6, 20, 3))
PROGRAM = r"""
#include <cstdio>
#include "decoder.h"
using namespace sedlite;
int main() {
  static Decoder decoders[kClasses];
  for (int i = 0; i < kClasses; ++i) {
    std::fprintf(stderr, "%s|", kLabels[i]);
    decoders[i].Start(i, [](const Event& e) { std::printf("%d %ld %ld\n", e.label, (long)e.onset, (long)e.offset); });
  }
  for (float row[kClasses]; std::fread(row, sizeof row, 1, stdin);)
    for (int i = 0; i < kClasses; ++i) decoders[i].Push(row[i]);
  for (Decoder& decoder : decoders) decoder.Finish();
}
"""


@pytest.fixture(
    scope="module", params=[ThresholdDecoding(RULES, RULES), PeakDecoding(PEAK_RULES)], ids=["wang", "peak"]
)
def decoding(request):
    return request.param


@pytest.fixture(scope="module")
def program(decoding, int8_export, tmp_path_factory):
    folder, content = tmp_path_factory.mktemp("firmware"), int8_export.path.read_bytes()
    info = msgspec.structs.replace(Detector(content).info, labels=LABELS, decoding=decoding)
    c_source.write(graph.with_metadata(graph.unpack(content), msgspec.json.encode(info)), 1, folder)
    methods = "".join(
        f"int {name}();" for name in re.findall(r"ops\.(\w+)", (folder / c_source.HEADER_FILE).read_text())
    )
    resolver = folder / "tensorflow/lite/micro/micro_mutable_op_resolver.h"
    resolver.parent.mkdir(parents=True)
    resolver.write_text(
        f"enum {{ kTfLiteOk }}; namespace tflite {{ template <int> struct MicroMutableOpResolver {{ {methods} }}; }}"
    )
    (folder / "main.cc").write_text(PROGRAM)
    subprocess.run(["g++", "-std=c++17", "-Wall", "-Werror", "-I.", f"-I{EXAMPLE}", "main.cc"], cwd=folder, check=True)
    return folder / "a.out"


@pytest.mark.parametrize("seed", range(20))
def test_the_cpp_decoder_equals_pythons(program, decoding, seed):
    rng = np.random.default_rng(seed)
    scores = np.repeat(rng.random((400, 3)).round(1), rng.integers(1, 30, 400), axis=0).astype(np.float32)
    printed = subprocess.run([program], input=scores.tobytes(), capture_output=True, check=True)
    spans = decoding.stream().push(scores, last=True)
    assert len(spans) > 100
    assert sorted(printed.stdout.decode().splitlines()) == sorted(
        f"{a} {b} {-1 if c is None else c}" for a, b, c in spans
    )
    assert printed.stderr.decode().split("|")[:-1] == list(LABELS)


def test_the_header_holds_the_model_its_operators_and_a_true_test_vector(int8_export):
    header, content = (int8_export.folder / c_source.HEADER_FILE).read_text(), int8_export.path.read_bytes()

    def array(name):
        return np.array(
            re.search(name + r"\[.*?\] = \{(.*?)\}", header, re.DOTALL)[1].replace("f", "").split(","), float
        )

    assert array("kModel").astype(np.uint8).tobytes() == content
    registered = [name.upper() for name in re.findall(r"ops\.Add(\w+)", header)]
    assert registered == [name.replace("_", "") for name in int8_export.report.operators]
    scores = runtimes.reference_scores(content, (array("kTestSamples") / 32768).astype(np.float32).reshape(-1, 320))
    np.testing.assert_allclose(array("kTestScores"), scores.ravel(), atol=1e-6)
    assert np.ptp(scores) > 0.5
