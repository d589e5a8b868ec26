#pragma once

#include <list>
#include <mutex>

#include "kernels/jpeg/syntax/header.hpp"

namespace cudaimage {

// The tables of the last few ICC profiles, which take milliseconds to make. Any thread may use it.
class ProfileCache {
 public:
  // Gives the header its table if it has inks or `to_srgb` is set, and takes out a profile that must not
  // travel on. Returns what is wrong with a profile, the first time that it comes.
  std::string settle(jpeg::Header& header, bool to_srgb);
  void clear();

 private:
  struct Known {
    std::vector<uint8_t> profile;
    std::shared_ptr<const color::ProfileTable> table{};
    bool broken = false;
  };

  const Known& learn(const std::vector<uint8_t>& profile, std::string& fault);

  std::mutex mutex_;
  std::list<Known> known_;  // the last one used comes first
};

}  // namespace cudaimage
