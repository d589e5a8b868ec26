#include "server/viewers.hpp"

namespace cudaimage::server {

bool Login::is_valid_at(const Site& site) const {
  const auto& logins = site.settings.logins;
  const auto known = logins.find(name);
  return logins.empty() || (known != logins.end() && known->second == digest);
}

Viewer::Viewer(Connection& connection, std::shared_ptr<Camera> camera, Traffic& traffic)
    : connection_(connection), camera_(std::move(camera)), traffic_(traffic), number_(++traffic.viewers) {
  connection_.is_viewer = true;
  ++camera_->counters.viewers;
}

Viewer::~Viewer() {
  --camera_->counters.viewers;
  --traffic_.viewers;
  connection_.is_viewer = false;
}

void Viewer::watch(const Fleet& fleet, const Login& login) {
  connection_.limit_backlog();
  Counters& counters = camera_->counters;
  for (uint64_t seen = 0;;) {
    const CameraState state = camera_->wait_for_more_than(seen, std::chrono::seconds(1));
    if (!state.frame || !login.is_valid_at(*fleet.site())) return;
    if (state.frames == seen) {
      if (connection_.has_hung_up()) return;  // no write would show it
      continue;
    }
    if (seen > 0) counters.missed_by_viewers += state.frames - seen - 1;
    seen = state.frames;
    if (!connection_.write(state.frame->part())) return;
    counters.sent_bytes += state.frame->jpeg().size();
  }
}

}  // namespace cudaimage::server
