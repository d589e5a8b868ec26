#include "server/fleet.hpp"

#include "server/certificate.hpp"

namespace cudaimage::server {
namespace {

// A camera that has lost its name may be in a misspelt group, or have a new name.
bool may_be_meant_to_have_a_mask(const CameraSettings& camera, const Settings& wanted,
                                 const Mistakes& mistakes) {
  const bool is_named = std::ranges::count(wanted.cameras, camera.name, &CameraSettings::name) > 0;
  if (mistakes.cameras.contains(camera.name) || mistakes.has_stray_mask ||
      (!is_named && mistakes.has_unknown_group))
    return true;
  return std::ranges::any_of(wanted.cameras, [&](const CameraSettings& next) {
    return (is_named ? next.name == camera.name : next.source.location == camera.source.location) &&
           (!next.masks.empty() || mistakes.cameras.contains(next.name));
  });
}

}  // namespace

std::string Fleet::apply(Settings settings) {
  const std::shared_ptr<const Site> before = site();
  const auto next = std::make_shared<Site>();
  next->settings = std::move(settings);
  const ServerSettings& server = next->settings.server;
  if (!server.certificate.empty()) next->certificate = load_certificate(server.certificate, server.key);

  if (server.replica >= server.replicas)
    log_line("Replicas count from 0, so this one has no share of the cameras.");

  std::vector<int> cameras_on_gpu(server.gpus);
  for (const CameraSettings& camera : next->settings.cameras) {
    const auto running = before->by_id.find(camera.id);
    if (const int replica = replica_of(camera.id, server.replicas); replica != server.replica) {
      next->elsewhere[camera.id] = replica;
    } else if (running != before->by_id.end() && running->second->settings == camera &&
               !running->second->is_stopped() && running->second->gpu < server.gpus) {
      next->by_id.insert(*running);
      running->second->note_reload();
      ++cameras_on_gpu[running->second->gpu];
    }
  }
  const size_t kept = next->by_id.size();
  for (const auto& [id, camera] : before->by_id) {
    if (!next->by_id.contains(id)) camera->stop("The camera's settings have changed.");
  }

  for (const CameraSettings& wanted : next->settings.cameras) {
    if (next->elsewhere.contains(wanted.id)) continue;
    std::shared_ptr<Camera>& camera = next->by_id[wanted.id];
    if (!camera) {
      const auto least_busy = std::ranges::min_element(cameras_on_gpu);
      ++*least_busy;
      camera = std::make_shared<Camera>(wanted, least_busy - cameras_on_gpu.begin(), motion_log_);
      if (!threads_.start("camera", [camera] { camera->run(); }))
        camera->stop("The system has no thread left.");
    }
    next->cameras.push_back(camera);
  }

  const std::lock_guard lock(mutex_);
  site_ = next;
  has_refused_ = false;
  return "Cameras: " + std::to_string(kept) + " kept, " + std::to_string(before->cameras.size() - kept) +
         " stopped, " + std::to_string(next->cameras.size() - kept) + " started.";
}

void Fleet::refuse(const Settings& wanted, const Mistakes& mistakes) {
  has_refused_ = true;
  const std::shared_ptr<const Site> running = site();
  for (const std::shared_ptr<Camera>& camera : running->cameras) {
    if (camera->is_stopped() || !camera->settings.masks.empty() ||
        !may_be_meant_to_have_a_mask(camera->settings, wanted, mistakes))
      continue;
    const std::string reason = "The camera is not served until its mask is mended.";
    camera->stop(reason);
    log_line(camera->settings.id + ": " + reason);
  }
}

void Fleet::stop() {
  const std::shared_ptr<const Site> running = site();
  for (const std::shared_ptr<Camera>& camera : running->cameras) camera->stop("The server is stopping.");
}

std::shared_ptr<const Site> Fleet::site() const {
  const std::lock_guard lock(mutex_);
  return site_;
}

int replica_of(const std::string& camera_id, int replicas) {
  std::pair<std::string, int> best;
  for (int replica = 0; replica < replicas; ++replica)
    best = std::max(best, {digest_of(std::to_string(replica) + " " + camera_id), replica});
  return best.second;
}

}  // namespace cudaimage::server
