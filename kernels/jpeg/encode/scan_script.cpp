#include "kernels/jpeg/encode/scan_script.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

constexpr int kY = 0, kCb = 1, kCr = 2;

constexpr ScanSpec kSequential[] = {{kAllComponents, 0, 63, false, 0}};

// What jpeg_simple_progression gives.
constexpr ScanSpec kLibjpegScans[] = {{kAllComponents, 0, 0, false, 1},
                                      {kY, 1, 5, false, 2},
                                      {kCr, 1, 63, false, 1},
                                      {kCb, 1, 63, false, 1},
                                      {kY, 6, 63, false, 2},
                                      {kY, 1, 63, true, 1},
                                      {kAllComponents, 0, 0, true, 0},
                                      {kCr, 1, 63, true, 0},
                                      {kCb, 1, 63, true, 0},
                                      {kY, 1, 63, true, 0}};

// The two lowest frequencies have much finer steps than the rest, so they gain from a table of their own.
// Refinement pays only at high qualities. Choosing among 24 scripts for each picture would save 0.4% more.
constexpr int kLeastRefinedQuality = 88;
constexpr ScanSpec kCoarseScans[] = {{kAllComponents, 0, 0, false, 0},
                                     {kY, 1, 2, false, 0},
                                     {kCb, 1, 63, false, 0},
                                     {kCr, 1, 63, false, 0},
                                     {kY, 3, 63, false, 0}};
constexpr ScanSpec kFineScans[] = {
    {kAllComponents, 0, 0, false, 0}, {kY, 1, 2, false, 1},  {kCb, 1, 63, false, 0},
    {kCr, 1, 63, false, 0},           {kY, 3, 63, false, 1}, {kY, 1, 63, true, 0}};

std::span<const ScanSpec> scans_for(const EncodeOptions& settings) {
  if (!settings.progressive) return kSequential;
  if (settings.tune == Tune::Libjpeg) return kLibjpegScans;
  if (settings.quality < kLeastRefinedQuality) return kCoarseScans;
  return kFineScans;
}

}  // namespace

ScanScript scan_script(const Frame& frame, const EncodeOptions& settings) {
  ScanScript script;
  for (const ScanSpec& scan : scans_for(settings)) {
    if (scan.component < frame.component_count) script.scans[script.count++] = scan;
  }
  return script;
}

}  // namespace cudaimage::jpeg::encoder
