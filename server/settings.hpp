// What the operator asks for, in the configuration file and on the command line.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cudaimage/options.hpp"

namespace cudaimage::server {

struct Source {
  enum class Kind { File, Device, Http, Rtsp };
  Kind kind = Kind::File;
  std::string location;  // without the login. Its query may still hold a password, so it is never shown
  std::string user, password;
  std::string ca_file;
  std::string transport = "tcp";

  bool operator==(const Source&) const = default;
};

struct CameraSettings {
  std::string name;
  std::string id;  // the name, made unique: the command line may repeat one
  Source source;
  int width = 640, height = 640;  // the box that the served picture fits into
  int quality = 80;
  int bitrate = 0;
  double rate = 0;
  int crop_left = 0, crop_right = 0, crop_top = 0, crop_bottom = 0;
  std::string direction;  // a value of video-direction
  std::string masks;      // a value of cudamask's regions
  double denoise = 1;     // the amount
  bool motion = false;
  std::string motion_ignore;  // like the masks
  double motion_sensitivity = MotionOptions{}.sensitivity, motion_min_size = MotionOptions{}.min_size;
  double motion_hold = MotionOptions{}.hold;
  double timeout = 5;

  bool operator==(const CameraSettings&) const = default;
};

struct ServerSettings {
  std::string address = "127.0.0.1";
  int port = 8080;
  std::optional<int> rtsp_port;
  int gpus = 1;
  bool allow_anyone = false;
  std::set<std::string> hosts;
  std::string certificate, key;  // PEM
  int max_viewers = 1000;
  double idle_timeout = 30;
  int replica = 0, replicas = 1;
  std::string replica_url;

  bool operator==(const ServerSettings&) const = default;
};

struct Settings {
  ServerSettings server;
  std::map<std::string, std::string> logins;  // from a viewer's name to the password's digest
  std::vector<CameraSettings> cameras;        // of all replicas
  std::set<std::string> files;                // that were read, or could not be
  bool file_is_empty = false;

  bool operator==(const Settings&) const = default;
};

struct Mistakes {
  std::vector<std::string> messages;  // they quote no value, since any may be a password
  std::set<std::string> cameras;      // whose groups have one
  bool has_unknown_group = false;     // which may be meant for a camera
  bool has_stray_mask = false;        // outside the groups of cameras
};

struct CommandLine {
  std::string config_file;
  std::map<std::string, std::string> flags;  // by the name of the key that each overrides
  std::vector<std::pair<std::string, std::string>> cameras;
};

// The result can run only if `mistakes` stays empty.
Settings load_settings(const CommandLine& command_line, Mistakes& mistakes);

// Comparing digests takes a time that says nothing about a password.
std::string digest_of(const std::string& text);

bool is_loopback(const std::string& address);

}  // namespace cudaimage::server
