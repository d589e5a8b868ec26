#pragma once

#include <gio/gio.h>

#include "server/camera.hpp"

namespace cudaimage::server {

// What runs under one configuration. A reload makes a new one, so requests read it without a lock.
struct Site {
  Settings settings;
  ObjectPtr<GTlsCertificate> certificate;        // null without TLS
  std::vector<std::shared_ptr<Camera>> cameras;  // this replica's share, in the configuration's order
  std::map<std::string, std::shared_ptr<Camera>> by_id;
  std::map<std::string, int> elsewhere;  // from the id of any other camera to its replica
};

// One thread changes it, and any may read it.
class Fleet {
 public:
  explicit Fleet(Threads& threads) : threads_(threads) {}

  // Leaves alone the cameras whose settings stay. Returns a sentence about what it did.
  std::string apply(Settings settings);

  // The running configuration stays, except that a camera stops if `wanted` may be meant to give it its first
  // mask.
  void refuse(const Settings& wanted, const Mistakes& mistakes);

  void stop();

  std::shared_ptr<const Site> site() const;
  const MotionLog& motion_log() const { return motion_log_; }
  bool has_refused() const { return has_refused_; }

 private:
  Threads& threads_;
  MotionLog motion_log_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Site> site_ = std::make_shared<const Site>();
  std::atomic<bool> has_refused_ = false;
};

// Rendezvous hashing: a camera moves only to a replica that comes, or from one that goes.
int replica_of(const std::string& camera_id, int replicas);

}  // namespace cudaimage::server
