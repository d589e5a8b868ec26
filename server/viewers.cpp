#include "server/viewers.hpp"

namespace cudaimage::server {

bool Login::is_valid_at(const Site& site) const {
  const auto& logins = site.settings.logins;
  const auto known = logins.find(name);
  return logins.empty() || (known != logins.end() && known->second == digest);
}

bool may_answer(const Login& login, const Site& site, Connection& connection, Traffic& traffic) {
  const bool is_right = login.is_valid_at(site);
  if (!is_right) ++traffic.refused_logins;
  const ObjectPtr<GInetAddress> peer = connection.peer();
  if (!peer) return false;
  const auto [wait, is_answered] = traffic.login_brake.judge(
      peer.get(), {login.name, login.digest, site.settings.logins.contains(login.name), is_right});
  if (wait > Clock::duration::zero()) connection.pause(wait);
  return is_answered;
}

Viewer::Viewer(Connection& connection, std::shared_ptr<Camera> camera, Traffic& traffic)
    : connection_(connection), camera_(std::move(camera)), traffic_(traffic), number_(++traffic.viewers) {
  connection_.is_viewer = true;
  if (camera_) ++camera_->counters.viewers;
}

Viewer::~Viewer() {
  if (camera_) --camera_->counters.viewers;
  --traffic_.viewers;
  connection_.is_viewer = false;
}

std::string Viewer::refusal(const Site& site) const {
  const uint64_t most = within_file_limit(site.settings.server.max_viewers);
  if (number_ <= most) return "";
  ++traffic_.refused_viewers;
  return "The server has " + std::to_string(most) + " viewers, which is its limit.";
}

void Viewer::watch(const Fleet& fleet, const Login& login) {
  camera_ ? send_frames(fleet, login) : send_events(fleet, login);
}

// A comment now and then keeps proxies from closing a quiet stream.
void Viewer::send_events(const Fleet& fleet, const Login& login) {
  constexpr std::chrono::seconds kLongestSilence{15};
  Clock::time_point last_write;
  for (std::optional news = fleet.motion_log().present();
       news && login.is_valid_at(*fleet.site()) && !connection_.has_hung_up();
       news = fleet.motion_log().wait_for(news->next, std::chrono::milliseconds(500))) {
    if (news->events.empty() && Clock::now() - last_write < kLongestSilence) continue;
    if (!connection_.write(news->events.empty() ? ":\n\n" : news->events)) return;
    last_write = Clock::now();
  }
}

// The newest frame goes once the client has taken the one before, so a slow one skips frames and holds one at
// most.
void Viewer::send_frames(const Fleet& fleet, const Login& login) {
  connection_.limit_backlog();
  Counters& counters = camera_->counters;
  for (uint64_t seen = 0;;) {
    CameraState state = camera_->wait_for_more_than(seen, std::chrono::seconds(1));
    state.whole.reset();  // a slow viewer must not hold device memory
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
