#include "server/key_file.hpp"

#include <glib/gstdio.h>

#include "server/common.hpp"

namespace cudaimage::server {
namespace {

using KeyFile = std::unique_ptr<GKeyFile, void (*)(GKeyFile*)>;

// Null if it is not a key file.
KeyFile parse(const std::string& text) {
  KeyFile file(g_key_file_new(), g_key_file_unref);
  if (!g_key_file_load_from_data(file.get(), text.data(), text.size(), G_KEY_FILE_KEEP_TRANSLATIONS, nullptr))
    file.reset();
  return file;
}

Group read_header(const std::string& line, const std::string& place) {
  const KeyFile file = parse(line);
  if (!file) return {"", "", place, {}};
  const std::string title = trimmed(take_string(g_key_file_get_start_group(file.get())));
  const size_t blank = std::min(title.find(' '), title.size());
  const bool may_hold_password = title.find("://") != std::string::npos;
  return {lower_case(title.substr(0, blank)),
          trimmed(title.substr(blank)),
          may_hold_password ? "the group of " + place : "[" + title + "]",
          {}};
}

void read_entry(const std::string& line, const std::string& place, Group& group, Mistakes& mistakes) {
  const KeyFile file = parse("[group]\n" + line);
  g_auto(GStrv) keys = file ? g_key_file_get_keys(file.get(), "group", nullptr, nullptr) : nullptr;
  // What does not look like a key may be a password that slipped, and is not repeated.
  if (!keys || !keys[0] || !g_regex_match_simple("^[a-z_-]+$", keys[0], G_REGEX_CASELESS, {}))
    return group.blame({lower_case(line), "", place}, "This is not key=value.", mistakes);
  const std::string key = lower_case(keys[0]);
  group.entries.push_back(
      {key, take_string(g_key_file_get_value(file.get(), "group", keys[0], nullptr)), place + " " + key});
}

}  // namespace

void Group::blame(const Entry& entry, const std::string& cause, Mistakes& mistakes) const {
  mistakes.messages.push_back(entry.place + ": " + cause);
  if (kind == "camera") mistakes.cameras.insert(name);
  if ((kind == "defaults" || kind == "server" || kind == "viewer") && entry.is_about_masks())
    mistakes.has_stray_mask = true;
}

// GKeyFile gets one line at a time. Given a whole file it stops at the first mistake, quotes that line with
// any password in it, and lets a second masks= replace the first in silence.
std::vector<Group> read_groups(const std::string& text, Mistakes& mistakes) {
  std::vector<Group> groups;
  // Whatever an editor may show as a line end is one, or the next line would hide in a comment.
  g_auto(GStrv) lines = g_regex_split_simple(R"(\R)", text.c_str(), {}, {});
  for (int number = 1; lines[number - 1]; ++number) {
    const std::string line = trimmed(lines[number - 1]);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string place = "line " + std::to_string(number);
    if (line.starts_with('[')) {
      groups.push_back(read_header(line, place));
    } else if (groups.empty()) {
      mistakes.messages.push_back(place + ": A group such as [camera Door] must come first.");
      mistakes.has_unknown_group = true;
      mistakes.has_stray_mask |= Entry{lower_case(line), "", place}.is_about_masks();
    } else {
      read_entry(line, place + ", " + groups.back().place, groups.back(), mistakes);
    }
  }
  return groups;
}

std::string read_file(const std::string& path) {
  constexpr off_t kMostBytes = 4 << 20;
  GStatBuf status{};
  if (g_stat(path.c_str(), &status) != 0)
    throw std::invalid_argument(std::string("The file cannot be read: ") + g_strerror(errno) + ".");
  if (!S_ISREG(status.st_mode) || status.st_size > kMostBytes)
    throw std::invalid_argument("This is not an ordinary file of at most 4 MiB.");
  g_autofree gchar* text = nullptr;
  gsize size = 0;
  if (!g_file_get_contents(path.c_str(), &text, &size, nullptr))
    throw std::invalid_argument("This user may not read the file.");
  return {text, size};
}

std::string text_of(const std::string& bytes) {
  if (!g_utf8_validate_len(bytes.data(), bytes.size(), nullptr))
    throw std::invalid_argument("Save the file as UTF-8 text.");
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}

std::string trimmed(std::string text) { return g_strstrip(text.data()); }

std::vector<std::string> split(const std::string& text, const char* separators) {
  g_auto(GStrv) parts = g_strsplit_set(text.c_str(), separators, -1);
  std::vector<std::string> result;
  for (gchar** part = parts; *part; ++part) {
    if (*g_strstrip(*part)) result.emplace_back(*part);
  }
  return result;
}

}  // namespace cudaimage::server
