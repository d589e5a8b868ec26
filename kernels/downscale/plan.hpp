// From sizes, formats and chroma siting to the taps of each plane.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "kernels/downscale/taps.hpp"

namespace cudaimage::scaling {

// All that a plan depends on. The formats are equal, or the target is a planar YUV or grey one for a YUV
// source, so that each target plane comes from one source plane.
struct Task {
  Format source_format = Format::GRAY8, target_format = Format::GRAY8;
  Colorimetry source_colorimetry, target_colorimetry;
  Rectangle source;  // its corner lies within the first chroma sample
  int target_width = 0, target_height = 0;
  ScaleMethod method = ScaleMethod::Area;
  int source_chroma_rows = 0,
      target_chroma_rows = 0;  // a bottom field may have one fewer than its height implies

  bool operator==(const Task&) const = default;
};

// How samples alternate along a row.
enum class Packing { OneByte, TwoBytes, ThreeBytes, FourBytes, Yuy2, Uyvy, SixteenBits };

struct PlanePlan {
  int source_plane = 0;
  int source_length = 0, source_rows = 0;  // the length counts the samples of all channels
  const Taps &columns, &rows;
  std::optional<Packing> halving;  // if each target sample is the mean of its own 2x2 block
};

struct Plan {
  std::list<Taps> taps;           // planes that are alike share theirs
  std::vector<PlanePlan> planes;  // one for each target plane
  int sample_bytes = 1;
  bool like_pillow = false;  // rows first, rounded to 8 bits, then columns; else one exact weighted sum

  bool halves() const;
};

// The plan's planes refer into it, so it is moved and never copied.
Plan make_plan(const Task& task);

}  // namespace cudaimage::scaling
