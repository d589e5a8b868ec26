#include "engine/operations/profile_cache.hpp"

#include <algorithm>

namespace cudaimage {

const ProfileCache::Known& ProfileCache::learn(const std::vector<uint8_t>& profile, std::string& fault) {
  constexpr size_t kMostKnown = 16, kMostWords = size_t{48} << 20;
  if (const auto found = std::ranges::find(known_, profile, &Known::profile); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  Known fresh{profile};
  try {
    fresh.table = color::make_profile_table(profile);
  } catch (const color::BrokenProfile& error) {
    fresh.broken = true;
    fault = error.what();
  }
  size_t words = 0, count = 0;
  known_.remove_if([&](const Known& known) {
    words += known.table ? known.table->words.size() : 0;
    return ++count >= kMostKnown || words > kMostWords;
  });
  return known_.emplace_front(std::move(fresh));
}

std::string ProfileCache::settle(jpeg::Header& header, bool to_srgb) {
  std::vector<uint8_t>& profile = header.metadata.icc_profile;
  const bool inks = has_inks(header.color_space);
  if ((!inks && !to_srgb) || (profile.empty() && !has(header.quirks, jpeg::Quirk::BrokenIccProfile)))
    return "";
  const std::lock_guard lock(mutex_);
  std::string fault;
  const Known& known = learn(profile, fault);
  header.to_srgb = known.table;
  if (inks || !known.broken) profile.clear();
  return fault;
}

void ProfileCache::clear() {
  const std::lock_guard lock(mutex_);
  known_.clear();
}

}  // namespace cudaimage
