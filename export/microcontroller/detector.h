// 16-bit samples -> events, on TFLite Micro. No heap, and nothing that belongs to one board.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "decoder.h"
#include "sedlite_model.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

namespace sedlite {

// Holds the arena, so make it static rather than putting it on a stack. One object is one recording.
class Detector {
 public:
  explicit Detector(Listener listener) {
    for (int label = 0; label < kClasses; ++label) decoders_[label].Start(label, listener);
  }

  // Loads the model and runs its test vector. Returns nullptr, or what went wrong.
  const char* Start() {
    if (!RegisterOps(ops_)) return "an operator could not be registered";
    if (interpreter_.AllocateTensors() != kTfLiteOk) return "the tensors do not fit: raise kArenaBytes";
    for (int frame = 0; frame < kTestFrames; ++frame) {
      const float* scores = Run(kTestSamples + frame * kHopSamples);
      if (!scores) return "the model did not run";
      for (int i = 0; i < kColumns; ++i) {
        if (!(std::fabs(scores[i] - kTestScores[frame * kColumns + i]) <= kTestTolerance)) {
          return "the test vector gave wrong scores: try an export with --per-tensor";
        }
      }
    }
    std::fill_n(state_, kStateFloats, 0.0f);
    return nullptr;
  }

  // Takes any number of mono samples at kSampleRate.
  bool Push(const std::int16_t* samples, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      hop_[filled_++] = samples[i];
      if (filled_ == kHopSamples && !Step()) return false;
    }
    return true;
  }

  // Ends the recording: silence pushes the last frames through the delay, and open events are closed.
  bool Finish() {
    for (int i = 0; i <= kDelayFrames; ++i) {
      std::fill(hop_ + filled_, hop_ + kHopSamples, 0);
      if (!Step()) return false;
    }
    for (Decoder& decoder : decoders_) decoder.Finish();
    return true;
  }

  std::size_t arena_used_bytes() const { return interpreter_.arena_used_bytes(); }

 private:
  bool Step() {
    filled_ = 0;
    const float* scores = Run(hop_);
    if (!scores) return false;
    if (early_calls_ > 0) {  // these scores belong to the time before the start
      --early_calls_;
    } else {
      for (int label = 0; label < kClasses; ++label) decoders_[label].Push(scores[label]);
    }
    return true;
  }

  const float* Run(const std::int16_t* hop) {
    float* samples = interpreter_.input(kSamplesInput)->data.f;
    for (int i = 0; i < kHopSamples; ++i) samples[i] = hop[i] / 32768.0f;
    // The state is kept outside the arena, where one state's input may share memory with another's output.
    float* kept = state_;
    for (const State& state : kStates) {
      std::copy_n(kept, state.floats, interpreter_.input(state.input)->data.f);
      kept += state.floats;
    }
    if (interpreter_.Invoke() != kTfLiteOk) return nullptr;
    kept = state_;
    for (const State& state : kStates) kept = std::copy_n(interpreter_.output(state.output)->data.f, state.floats, kept);
    return interpreter_.output(kScoresOutput)->data.f;
  }

  alignas(16) std::uint8_t arena_[kArenaBytes];
  OpResolver ops_;
  tflite::MicroInterpreter interpreter_{tflite::GetModel(kModel), ops_, arena_, kArenaBytes};
  float state_[kStateFloats] = {};
  std::int16_t hop_[kHopSamples] = {};
  int filled_ = 0;
  int early_calls_ = kDelayFrames;
  Decoder decoders_[kClasses];
};

}  // namespace sedlite
