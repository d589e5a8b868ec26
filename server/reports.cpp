#include "server/reports.hpp"

#include <json-glib/json-glib.h>

namespace cudaimage::server {
namespace {

std::string label_value(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '\\' || letter == '"' || letter == '\n') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter;
  }
  return quoted + '"';
}

class Metrics {
 public:
  void begin(const std::string& name, const char* help, const char* type = nullptr) {
    name_ = "cudaimage_" + name;
    if (!type) type = name.ends_with("_total") ? "counter" : "gauge";
    text += "# HELP " + name_ + " " + help + "\n# TYPE " + name_ + " " + type + "\n";
  }

  void add(const std::string& labels, double value, const char* suffix = "") {
    text += name_ + suffix + (labels.empty() ? "" : "{" + labels + "}") + " " + number_text(value) + "\n";
  }

  std::string text;

 private:
  std::string name_;
};

struct Row {
  std::string label;
  CameraState state;
  const Counters& counters;
};

void add_latencies(Metrics& metrics, const Row& row) {
  uint64_t frames = 0;
  for (size_t index = 0; index < row.counters.latencies.size(); ++index) {
    frames += row.counters.latencies[index];
    const std::string bound = index < kLatencyBounds.size() ? number_text(kLatencyBounds[index]) : "+Inf";
    metrics.add(row.label + ",le=" + label_value(bound), frames, "_bucket");
  }
  metrics.add(row.label, row.counters.latency_nanoseconds / 1e9, "_sum");
  metrics.add(row.label, frames, "_count");
}

// Where the served picture's top left, top right and bottom left corners lie, in the fractions of a mask.
JsonArray* corners_of(const CameraSettings& camera, const Making& making) {
  // Each is a corner of the crop: 1 stands for its right side, and 2 for its bottom.
  static const std::map<std::string, std::array<int, 3>> kCorners = {
      {"", {0, 1, 2}},    {"90r", {2, 0, 3}},   {"180", {3, 2, 1}},
      {"90l", {1, 3, 0}}, {"horiz", {1, 0, 3}}, {"vert", {2, 3, 0}}};
  const double width = std::max(making.width, 1), height = std::max(making.height, 1);
  JsonArray* numbers = json_array_new();
  for (const int corner : kCorners.at(camera.direction)) {
    json_array_add_double_element(numbers,
                                  corner & 1 ? 1 - camera.crop_right / width : camera.crop_left / width);
    json_array_add_double_element(numbers,
                                  corner & 2 ? 1 - camera.crop_bottom / height : camera.crop_top / height);
  }
  return numbers;
}

void add_cameras(Metrics& metrics, const Site& site) {
  std::vector<Row> rows;
  rows.reserve(site.cameras.size());
  for (const std::shared_ptr<Camera>& camera : site.cameras)
    rows.push_back({"camera=" + label_value(camera->settings.id), camera->state(), camera->counters});
  const auto count = [&](const char* name, Counter Counters::*counter, const char* help) {
    metrics.begin(name, help);
    for (const Row& row : rows) metrics.add(row.label, row.counters.*counter);
  };

  metrics.begin("camera_up", "1 while the camera has a frame to serve.");
  for (const Row& row : rows) metrics.add(row.label, row.state.frame ? 1 : 0);
  metrics.begin("camera_on_gpu", "1 if the camera's last frame was made on a GPU.");
  for (const Row& row : rows) metrics.add(row.label, row.state.making->backend == "cuda" ? 1 : 0);
  metrics.begin("camera_motion", "1 while something moves.");
  for (const Row& row : rows) metrics.add(row.label, row.state.has_motion ? 1 : 0);
  count("camera_motion_events_total", &Counters::motion_events, "Times that motion has started.");
  metrics.begin("camera_frames_total", "Frames made for viewers.");
  for (const Row& row : rows) metrics.add(row.label, row.state.frames);
  metrics.begin("camera_dropped_frames_total", "Frames that arrived and were lost.");
  for (const Row& row : rows) {
    metrics.add(row.label + R"(,reason="overload")", row.counters.overloaded);
    metrics.add(row.label + R"(,reason="undecodable")", row.counters.undecodable);
    metrics.add(row.label + R"(,reason="damaged")", row.counters.withheld);
  }
  count("camera_skipped_frames_total", &Counters::skipped, "Frames left out to keep the camera's rate.");
  count("camera_damaged_frames_total", &Counters::damaged, "Frames that arrived only in part.");
  count("camera_reconnections_total", &Counters::reconnections, "Attempts to connect after a failure.");
  count("camera_received_bytes_total", &Counters::received_bytes, "Bytes of video from the camera.");
  count("camera_sent_bytes_total", &Counters::sent_bytes, "Bytes of JPEG to clients.");
  count("camera_transfers_total", &Counters::transfers,
        "Raw frames that crossed between the host and the GPU.");
  count("camera_viewers", &Counters::viewers, "Open streams.");
  count("camera_missed_frames_total", &Counters::missed_by_viewers, "Frames that slow viewers missed.");
  metrics.begin("camera_latency_seconds", "From a live frame's arrival until viewers can have it.",
                "histogram");
  for (const Row& row : rows) add_latencies(metrics, row);
}

}  // namespace

std::string path_of(const std::string& camera_id) {
  return std::string(kNamedCameras) + take_string(g_uri_escape_string(camera_id.c_str(), nullptr, FALSE));
}

std::string status_json(const Site& site) {
  g_autoptr(JsonArray) cameras = json_array_new();
  for (const std::shared_ptr<Camera>& camera : site.cameras) {
    const CameraState state = camera->state();
    JsonObject* entry = json_object_new();
    json_object_set_string_member(entry, "name", camera->settings.name.c_str());
    json_object_set_string_member(entry, "path", path_of(camera->settings.id).c_str());
    json_object_set_boolean_member(entry, "online", state.frame != nullptr);
    json_object_set_int_member(entry, "frames", state.frames);
    json_object_set_double_member(entry, "fps", state.frame_rate);
    json_object_set_string_member(entry, "backend", state.making->backend.c_str());
    json_object_set_string_member(entry, "codec", state.making->codec.c_str());
    json_object_set_string_member(entry, "decoder", state.making->decoder.c_str());
    json_object_set_boolean_member(entry, "motion", state.has_motion);
    json_object_set_string_member(entry, "masks", camera->settings.masks.c_str());
    json_object_set_array_member(entry, "corners", corners_of(camera->settings, *state.making));
    json_object_set_int_member(entry, "viewers", camera->counters.viewers);
    json_object_set_string_member(entry, "problem", state.problem.c_str());
    json_array_add_object_element(cameras, entry);
  }
  g_autoptr(JsonNode) root = json_node_init_array(json_node_alloc(), cameras);
  return take_string(json_to_string(root, TRUE)) + "\n";
}

std::string metrics_text(const Fleet& fleet, const Traffic& traffic) {
  Metrics metrics;
  add_cameras(metrics, *fleet.site());
  metrics.begin("server_config_ok", "0 while the last reload was refused.");
  metrics.add("", fleet.has_refused() ? 0 : 1);
  metrics.begin("server_connections", "Open connections of clients.");
  metrics.add("", traffic.connections);
  metrics.begin("server_refusals_total", "Requests that were refused.");
  metrics.add(R"(reason="host")", traffic.refused_hosts);
  metrics.add(R"(reason="login")", traffic.refused_logins);
  metrics.add(R"(reason="viewers")", traffic.refused_viewers);
  metrics.begin("server_timeouts_total", "Connections that were closed for being idle or stuck.");
  metrics.add("", traffic.timeouts);
  return metrics.text;
}

bool is_healthy(const Site& site) {
  std::set<int> failed, working;
  for (const std::shared_ptr<Camera>& camera : site.cameras) {
    const CameraState state = camera->state();
    if (state.gpu_failed) failed.insert(camera->gpu);
    if (state.frame) working.insert(camera->gpu);
  }
  return std::ranges::includes(working, failed);
}

}  // namespace cudaimage::server
