// Reads 16-bit mono samples from standard input and prints events. On a board, replace the fread and the printf.
#include <cstdio>

#include "detector.h"

static void Print(const sedlite::Event& event) {
  constexpr double kHopSeconds = static_cast<double>(sedlite::kHopSamples) / sedlite::kSampleRate;
  const char* label = sedlite::kLabels[event.label];
  if (event.offset < 0) {
    std::printf("start\t%.2f\t\t%s\n", event.onset * kHopSeconds, label);
  } else {
    std::printf("end\t%.2f\t%.2f\t%s\n", event.onset * kHopSeconds, event.offset * kHopSeconds, label);
  }
  std::fflush(stdout);
}

int main() {
  static sedlite::Detector detector(Print);
  if (const char* problem = detector.Start()) {
    std::fprintf(stderr, "error: %s\n", problem);
    return 1;
  }
  std::fprintf(stderr, "Test vector passed; %zu bytes of arena in use\n", detector.arena_used_bytes());

  std::int16_t samples[256];
  while (std::size_t count = std::fread(samples, sizeof samples[0], 256, stdin)) {
    if (!detector.Push(samples, count)) return 1;
  }
  return detector.Finish() ? 0 : 1;
}
