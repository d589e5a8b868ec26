#include "server/motion_log.hpp"

#include <json-glib/json-glib.h>

namespace cudaimage::server {
namespace {

std::string event_of(const std::string& camera_id, bool is_active) {
  g_autoptr(JsonObject) fields = json_object_new();
  json_object_set_string_member(fields, "camera", camera_id.c_str());
  json_object_set_boolean_member(fields, "active", is_active);
  json_object_set_double_member(fields, "time", static_cast<double>(g_get_real_time()) / G_USEC_PER_SEC);
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), fields);
  return "data: " + take_string(json_to_string(root, FALSE)) + "\n\n";
}

}  // namespace

void MotionLog::add(const std::string& camera_id, bool is_active) {
  constexpr size_t kMostEvents = 10'000;
  const std::lock_guard lock(mutex_);
  latest_.push_back(event_of(camera_id, is_active));
  ++count_;
  starts_.erase(camera_id);
  if (is_active) starts_[camera_id] = latest_.back();
  if (latest_.size() > kMostEvents) latest_.pop_front();
  added_.notify_all();
}

MotionLog::News MotionLog::present() const {
  const std::lock_guard lock(mutex_);
  News news{"", count_};
  for (const auto& [camera, event] : starts_) news.events += event;
  return news;
}

std::optional<MotionLog::News> MotionLog::wait_for(uint64_t first, Clock::duration longest) const {
  std::unique_lock lock(mutex_);
  added_.wait_for(lock, longest, [&] { return count_ > first; });
  if (count_ - first > latest_.size()) return std::nullopt;
  News news{"", count_};
  for (size_t index = latest_.size() - (count_ - first); index < latest_.size(); ++index)
    news.events += latest_[index];
  return news;
}

}  // namespace cudaimage::server
