#pragma once

#include <list>

#include "engine/operations/profile_cache.hpp"
#include "plugin/base/element.hpp"

namespace cudaimage::plugin {

// Decides what a picture's samples mean, by its caps and its profile. It belongs to the streaming thread.
class Colors {
 public:
  explicit Colors(Element& decoder) : decoder_(decoder) {}

  void reset();
  void take_caps(GstCaps* caps);

  // Sets the header's colorimetry and table, and takes out a profile that must not travel on.
  void settle(jpeg::Header& header, bool trust_caps, bool to_srgb);

 private:
  void follow_caps(jpeg::Header& header, bool trust_caps);

  Element& decoder_;
  std::optional<bool> stated_full_range_;
  std::optional<ColorMatrix> stated_matrix_;
  std::string stated_name_;
  bool told_of_caps_ = false;
  ProfileCache profiles_;
};

}  // namespace cudaimage::plugin
