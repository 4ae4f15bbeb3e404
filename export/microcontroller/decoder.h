// One class's scores -> the starts and ends of its events.
// These are sed/decoding/peak.py and threshold.py one frame at a time; tests/test_firmware.py holds them to Python.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sedlite_model.h"

namespace sedlite {

struct Event {
  int label;             // an index into kLabels
  std::int64_t onset;    // in frames of kHopSamples
  std::int64_t offset;   // -1 when the event has only just started
};
using Listener = void (*)(const Event&);

class Decoder {
 public:
  void Start(int label, Listener listener) {
    label_ = label;
    listener_ = listener;
  }

#ifdef SEDLITE_PEAK_DECODING  // compact models

  void Push(float score) {
    const Rule& rule = kRules[label_];
    const std::int64_t frame = frames_++;
    if (score > rule.sustain) {
      if (run_start_ < 0) run_start_ = frame;
      offset_ = frame + 1;
    } else if (frame + 1 - offset_ > rule.gap_frames) {
      Finish();
    }
    if (score > rule.threshold && onset_ < 0) {
      listener_({label_, onset_ = std::max(run_start_, frame - rule.reach_frames), -1});
    }
  }

  void Finish() {
    Close();
    run_start_ = -1;
  }

 private:
  std::int64_t run_start_ = -1;

#else  // Wang & Li's models

  void Push(float score) {
    const Rule& rule = kRules[label_];
    // The mean of the last scores, summed as whole numbers so that it cannot drift.
    std::uint16_t& oldest = steps_[frames_ % rule.mean_frames];
    step_sum_ -= oldest;
    oldest = static_cast<std::uint16_t>(static_cast<double>(score) * kScoreSteps);
    step_sum_ += oldest;
    const double mean = step_sum_ / (static_cast<double>(kScoreSteps) * rule.mean_frames);
    Vote(score - rule.beta * mean > rule.threshold);
  }

  void Finish() {
    for (int i = 0; i < kRules[label_].median_frames / 2; ++i) Vote(false);
    Close();
  }

 private:
  // The median of 0/1 decisions is a majority vote. It settles the frame in the middle of its window.
  void Vote(bool active) {
    const Rule& rule = kRules[label_];
    bool& oldest = votes_[frames_ % rule.median_frames];
    vote_sum_ += active - oldest;
    oldest = active;
    const std::int64_t frame = frames_++ - rule.median_frames / 2;
    if (vote_sum_ > rule.median_frames / 2) {
      if (onset_ < 0) listener_({label_, onset_ = frame, -1});
      offset_ = frame + 1;
    } else if (frame + 1 - offset_ > rule.gap_frames) {
      Close();
    }
  }

  std::uint16_t steps_[kMaxMeanFrames] = {};
  bool votes_[kMaxMedianFrames] = {};
  std::uint32_t step_sum_ = 0;
  int vote_sum_ = 0;

#endif

  void Close() {
    if (onset_ >= 0) listener_({label_, onset_, offset_});
    onset_ = -1;
  }

  int label_ = 0;
  Listener listener_ = nullptr;
  std::int64_t frames_ = 0, onset_ = -1, offset_ = 0;
};

}  // namespace sedlite
