// The configuration file as groups of entries, each with its place for messages.
#pragma once

#include "server/settings.hpp"

namespace cudaimage::server {

struct Entry {
  std::string key;  // in lower case
  std::string value;
  std::string place;  // as in: line 7, [camera Door] size
};

// [camera Door] has the kind "camera" and the name "Door".
struct Group {
  std::string kind, name, place;
  std::vector<Entry> entries;

  void blame(const Entry& entry, const std::string& cause, Mistakes& mistakes) const;
};

std::vector<Group> read_groups(const std::string& text, Mistakes& mistakes);

// Without a byte order mark. Throws std::invalid_argument.
std::string read_text_file(const std::string& path);

std::string trimmed(std::string text);

// The parts are trimmed, and empty ones are left out.
std::vector<std::string> split(const std::string& text, const char* separators);

}  // namespace cudaimage::server
