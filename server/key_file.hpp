// The configuration file as groups of entries, each with its place for messages.
#pragma once

#include <algorithm>

#include "server/settings.hpp"

namespace cudaimage::server {

struct Entry {
  std::string key;  // in lower case
  std::string value;
  std::string place;  // as in: line 7, [camera Door] size

  bool is_about_masks() const { return key.find("mask") != std::string::npos; }
};

// [camera Door] has the kind "camera" and the name "Door".
struct Group {
  std::string kind, name, place;
  std::vector<Entry> entries;

  bool is_about_masks() const {
    return kind.find("mask") != std::string::npos || std::ranges::any_of(entries, &Entry::is_about_masks);
  }

  void blame(const Entry& entry, const std::string& cause, Mistakes& mistakes) const;
};

std::vector<Group> read_groups(const std::string& text, Mistakes& mistakes);

// These throw std::invalid_argument. The text has no byte order mark.
std::string read_file(const std::string& path);
std::string text_of(const std::string& bytes);
inline std::string read_text_file(const std::string& path) { return text_of(read_file(path)); }

std::string trimmed(std::string text);

// The parts are trimmed, and empty ones are left out.
std::vector<std::string> split(const std::string& text, const char* separators);

}  // namespace cudaimage::server
