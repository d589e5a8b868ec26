#include "server/settings.hpp"

#include <functional>
#include <optional>

#include "server/certificate.hpp"
#include "server/values.hpp"

namespace cudaimage::server {
namespace {

constexpr double kLongestTimeout = 1e9;

// These return false for a key that is not theirs.

bool set_picture_key(CameraSettings& camera, const std::string& key, const std::string& value) {
  if (key == "size") {
    std::tie(camera.width, camera.height) = box(value);
  } else if (key == "quality") {
    camera.quality = integer(value, 0, 100);
  } else if (key == "rate") {
    camera.rate = to_number(value) == 0 ? 0 : number(value, 0.001, 1000);
  } else if (key == "bitrate") {
    camera.bitrate = integer(value, 0, 1'000'000);
  } else if (key == "crop-left") {
    camera.crop_left = integer(value, 0, 65535);
  } else if (key == "crop-right") {
    camera.crop_right = integer(value, 0, 65535);
  } else if (key == "crop-top") {
    camera.crop_top = integer(value, 0, 65535);
  } else if (key == "crop-bottom") {
    camera.crop_bottom = integer(value, 0, 65535);
  } else if (key == "turn") {
    camera.direction = choice(
        value,
        {{"0", ""}, {"90", "90r"}, {"180", "180"}, {"270", "90l"}, {"mirror", "horiz"}, {"flip", "vert"}});
  } else if (key == "denoise") {
    camera.denoise = boolean_or_number(value, 4);
  } else if (key == "motion") {
    camera.motion = boolean(value);
  } else if (key == "motion-ignore") {
    camera.motion_ignore = regions(value, "Region");
  } else if (key == "motion-sensitivity") {
    camera.motion_sensitivity = number(value, 0, 1);
  } else if (key == "motion-min-size") {
    camera.motion_min_size = number(value, 0, 1);
  } else if (key == "motion-hold") {
    camera.motion_hold = number(value, 0, kLongestTimeout);
  } else if (key == "timeout") {
    camera.timeout = number(value, 0.001, kLongestTimeout);
  } else {
    return false;
  }
  return true;
}

bool set_password_key(std::string& password, const std::string& key, const std::string& value,
                      const std::string& folder) {
  if (key != "password" && key != "password-file") return false;
  password = key == "password" ? value : trimmed(read_text_file(path_in(folder, value)));
  return true;
}

bool set_access_key(Source& source, const std::string& key, const std::string& value,
                    const std::string& folder) {
  if (key == "user") {
    source.user = value;
  } else if (key == "rtsp-transport") {
    source.transport = choice(value, {{"tcp", "tcp"}, {"udp", "udp"}});
  } else if (key == "ca-file") {
    source.ca_file = take_string(g_canonicalize_filename(path_in(folder, value).c_str(), nullptr));
    const std::string text = read_text_file(source.ca_file);
    require(ObjectPtr<GTlsCertificate>(g_tls_certificate_new_from_pem(text.c_str(), -1, nullptr)) != nullptr,
            "The file holds no certificate in PEM form.");
  } else {
    return set_password_key(source.password, key, value, folder);
  }
  return true;
}

bool set_own_key(CameraSettings& camera, const std::string& key, const std::string& value,
                 const std::string& folder) {
  if (key == "source") {
    locate(camera.source, value, folder);
  } else if (key == "source-file") {
    locate(camera.source, trimmed(read_text_file(path_in(folder, value))), folder);
  } else if (key == "masks") {
    camera.masks = regions(value, "Mask");
  } else {
    return false;
  }
  return true;
}

bool set_server_key(ServerSettings& server, const std::string& key, const std::string& value,
                    const std::string& folder) {
  if (key == "address") {
    const ObjectPtr<GSocketAddress> address(g_inet_socket_address_new_from_string(value.c_str(), 0));
    require(address != nullptr, "This is not an IP address.");
    server.address = value;
  } else if (key == "port") {
    server.port = integer(value, 0, 65535);
  } else if (key == "rtsp-port") {
    server.rtsp_port = integer(value, 0, 65535);
  } else if (key == "gpus") {
    server.gpus = integer(value, 1, 1024);
  } else if (key == "allow-anyone") {
    server.allow_anyone = boolean(value);
  } else if (key == "hosts") {
    for (const std::string& name : split(value, ";, ")) {
      const bool is_plain = g_regex_match_simple(R"(^([][\w.:-]+|\*)$)", name.c_str(), G_REGEX_RAW, {});
      require(is_plain && !host_of(name).empty(),
              "Give names such as cameras.example.org, with ; between them, or * for any.");
      server.hosts.insert(host_of(name));
    }
  } else if (key == "tls-certificate") {
    server.certificate = read_text_file(path_in(folder, value));
    require(!server.certificate.empty(), "The file is empty.");
  } else if (key == "tls-key") {
    server.key = read_text_file(path_in(folder, value));
  } else if (key == "max-viewers") {
    server.max_viewers = integer(value, 1, 100'000);
  } else if (key == "idle-timeout") {
    server.idle_timeout = number(value, 0.1, kLongestTimeout);
  } else if (key == "replicas") {
    server.replicas = integer(value, 1, 1024);
  } else if (key == "replica") {
    server.replica = integer(value, 0, 1023);
  } else if (key == "replica-url") {
    require(g_regex_match_simple(R"(^https?://[!-~]*\{\}[!-~]*$)", value.c_str(), {}, {}),
            "Give a URL with {} in place of the replica's number.");
    server.replica_url = value.ends_with('/') ? value : value + "/";
  } else {
    return false;
  }
  return true;
}

class Loader {
 public:
  Loader(const CommandLine& command_line, Mistakes& mistakes)
      : command_line_(command_line), mistakes_(mistakes) {}

  Settings load() {
    const std::vector<Group> groups = read_configuration();
    std::set<std::string> titles;
    for (const Group& group : groups) {
      if (!titles.insert(group.kind + " " + group.name).second) {
        blame(group, "", "This group is there twice.");
      } else if (group.kind != "camera" || group.name.empty()) {
        read_general(group);
      }
      // What looks like a group without keys may be a value of the camera before it.
      if (&group != groups.data() && group.entries.empty() && mistakes_.has_unknown_group) {
        mistakes_.cameras.insert(std::prev(&group)->name);
      }
    }
    read_flags();
    for (const auto& [name, source] : command_line_.cameras) {
      const std::string place = "The source of camera " + std::to_string(settings_.cameras.size());
      add_camera({"camera", name, place, {{"source", source, place}}}, "");
    }
    for (const Group& group : groups) {
      if (group.kind == "camera" && !group.name.empty()) add_camera(group, folder_);
    }
    if (named_mistakes_) mistakes_.messages.resize(*named_mistakes_);
    if (settings_.server.port != 0 && settings_.server.rtsp_port == settings_.server.port)
      blame("[server] rtsp-port", "Give another than port.");
    if (mistakes_.messages.empty()) check_tls();
    if (mistakes_.messages.empty()) check_logins();
    return std::move(settings_);
  }

 private:
  using Setter = std::function<bool(const std::string& key, const std::string& value)>;

  void blame(const std::string& place, const std::string& cause) {
    mistakes_.messages.push_back(place + ": " + cause);
  }

  void blame(const Group& group, const std::string& key, const std::string& cause) {
    group.blame({key, "", key.empty() ? group.place : group.place + " " + key}, cause, mistakes_);
  }

  std::vector<Group> read_configuration() {
    const std::string& path = command_line_.config_file;
    if (path.empty()) return {};
    folder_ = take_string(g_path_get_dirname(path.c_str()));
    settings_.files.insert(path);
    std::string bytes;
    try {
      bytes = read_file(path);
      std::vector<Group> groups = read_groups(text_of(bytes), mistakes_);
      settings_.file_is_empty = groups.empty();
      return groups;
    } catch (const std::invalid_argument& cause) {
      blame(path, cause.what());
    }
    // Text in another encoding still shows which cameras have a mistake, or are to get a mask.
    std::erase_if(bytes, [](char byte) { return !g_ascii_isprint(byte) && !g_ascii_isspace(byte); });
    named_mistakes_ = mistakes_.messages.size();
    return read_groups(bytes, mistakes_);
  }

  // Returns the keys, with X for X-file.
  std::set<std::string> read(const Group& group, const Setter& set) {
    std::set<std::string> keys;
    for (const Entry& entry : group.entries) {
      if (entry.key.ends_with("-file") || entry.key.starts_with("tls-"))
        settings_.files.insert(path_in(group.kind.empty() ? "" : folder_, entry.value));
      try {
        const std::string key = entry.key.substr(0, entry.key.rfind("-file"));
        require(keys.insert(key).second, "The group has given this already.");
        require(set(entry.key, entry.value), "This group has no such key.");
      } catch (const std::invalid_argument& cause) {
        const bool is_dressed = g_regex_match_simple(R"(^["']|\s#)", entry.value.c_str(), {}, {});
        group.blame(
            entry,
            std::string(cause.what()) + (is_dressed ? " A value takes no quotes, and no comment." : ""),
            mistakes_);
      }
    }
    return keys;
  }

  void read_general(const Group& group) {
    if (group.kind == "server" && group.name.empty()) {
      read(group,
           [&](auto& key, auto& value) { return set_server_key(settings_.server, key, value, folder_); });
    } else if (group.kind == "defaults" && group.name.empty()) {
      read(group, [&](auto& key, auto& value) {
        return set_picture_key(defaults_, key, value) ||
               set_access_key(defaults_.source, key, value, folder_);
      });
    } else if (group.kind == "viewer" && !group.name.empty()) {
      add_login(group);
    } else {
      blame(group.place, "The groups are [server], [defaults], [viewer NAME] and [camera NAME].");
      mistakes_.has_unknown_group = true;
      mistakes_.cameras.insert(group.name);
      mistakes_.has_stray_mask |= group.is_about_masks();
    }
  }

  void read_flags() {
    for (const auto& [flag, text] : command_line_.flags) {
      read({"", "", "", {{flag, text, "--" + flag}}}, [&](auto& key, auto& value) {
        return set_picture_key(defaults_, key, value) || set_server_key(settings_.server, key, value, "");
      });
    }
  }

  void add_login(const Group& group) {
    std::string password;
    const size_t earlier_mistakes = mistakes_.messages.size();
    read(group, [&](auto& key, auto& value) { return set_password_key(password, key, value, folder_); });
    if (password.empty() && mistakes_.messages.size() == earlier_mistakes)
      blame(group.place + " password", "A viewer needs one.");
    if (group.name.find(':') != std::string::npos) blame(group.place, "A viewer's name cannot hold a colon.");
    settings_.logins[group.name] = digest_of(password);
  }

  void add_camera(const Group& group, const std::string& folder) {
    if (g_regex_match_simple("://.*[@?]", group.name.c_str(), G_REGEX_RAW, {})) {
      return blame("The name of camera " + std::to_string(settings_.cameras.size()),
                   "Every viewer would see this URL. Give a name, and then the source.");
    }
    CameraSettings camera = defaults_;
    camera.id = camera.name = valid_utf8(group.name);
    for (int copy = 2; !ids_.insert(camera.id).second; ++copy)
      camera.id = camera.name + " (" + std::to_string(copy) + ")";
    const std::set<std::string> keys = read(group, [&](auto& key, auto& value) {
      return set_own_key(camera, key, value, folder) || set_picture_key(camera, key, value) ||
             set_access_key(camera.source, key, value, folder);
    });
    if (!keys.contains("source")) {
      blame(group, "source", "A camera needs one.");
      mistakes_.has_stray_mask |= group.is_about_masks();
    }
    if (camera.source.user.empty() && !camera.source.password.empty())
      blame(group, "user", "A password needs one.");
    settings_.cameras.push_back(std::move(camera));
  }

  void check_tls() {
    const ServerSettings& server = settings_.server;
    if (server.certificate.empty() && server.key.empty()) return;
    const char* place = "[server] tls-certificate and tls-key";
    if (!g_tls_backend_supports_tls(g_tls_backend_get_default()))
      return blame(place, "TLS needs the package glib-networking.");
    const ObjectPtr<GTlsCertificate> certificate = load_certificate(server.certificate, server.key);
    if (!certificate || !can_shake_hands(certificate.get()))
      blame(place, "Give a certificate and its own key, in PEM form and without a passphrase.");
  }

  void check_logins() {
    const ServerSettings& server = settings_.server;
    if (server.allow_anyone && !settings_.logins.empty())
      blame("[server] allow-anyone", "This contradicts the [viewer] groups. Leave out one or the other.");
    if (!server.allow_anyone && settings_.logins.empty() && !is_loopback(server.address)) {
      blame("[server] address",
            "Beyond loopback, viewers need a login. Add [viewer NAME] with a password to the "
            "file that --config names, or let anyone watch with --allow-anyone.");
    }
  }

  const CommandLine& command_line_;
  Mistakes& mistakes_;
  std::optional<size_t> named_mistakes_;  // later ones come from a guess at the text
  std::string folder_;
  Settings settings_;
  CameraSettings defaults_;
  std::set<std::string> ids_;
};

}  // namespace

Settings load_settings(const CommandLine& command_line, Mistakes& mistakes) {
  return Loader(command_line, mistakes).load();
}

std::string digest_of(const std::string& text) {
  return take_string(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.c_str(), -1));
}

bool is_loopback(const std::string& address) {
  const ObjectPtr<GInetAddress> parsed(g_inet_address_new_from_string(address.c_str()));
  return parsed && g_inet_address_get_is_loopback(parsed.get());
}

}  // namespace cudaimage::server
