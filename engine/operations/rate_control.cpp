#include "engine/operations/rate_control.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace cudaimage {
namespace {

// Two seconds can be off by what is forgiven, and by the debt's whole range: 3% and 5% of the 10% allowed.
// Forgiving lets a steady picture stay at one quality, though none gives the exact rate.
constexpr double kForgiven = 0.03;
constexpr double kMostDebt = 0.05;
constexpr double kMostSpent = 1.099 * RateWindow::kSeconds, kMostPlanned = 1.05 * RateWindow::kSeconds;

constexpr double kIgnoredDebt = kMostDebt / 3;

bool is_stall(double step, double usual_step) {
  constexpr double kShortestStall = 0.2;
  return step > std::max(kShortestStall, 3 * usual_step);
}

SizeGoal largest_within(double limit, int best_quality) { return {limit, limit, 0, 0, best_quality, 2}; }

}  // namespace

// A camera's caps may state another rate than it has, so the interval is a mean of the steps.
void RateWindow::add_frame(std::optional<double> time, double stated_interval) {
  constexpr double kSureSpan = 0.25, kRounding = 1e-3;
  const bool is_timed = time && last_time_ && *time > *last_time_;
  const double step = is_timed ? *time - *last_time_ : interval_;
  double interval = without_stalls(step);
  if (is_timed && !last_step_ && step > interval_) assume_interval(step);
  if (stated_interval > 0 && std::abs(stated_interval - stated_interval_) > 0.1 * stated_interval_) {
    interval = stated_interval_ = stated_interval;
    assume_interval(interval);
  }
  last_time_ = time;
  if (is_timed) last_step_ = step;
  clock_ += step;

  frames_.push_back({clock_, interval, 0});
  intervals_ += interval;
  for (; frames_.front().clock < clock_ - kSeconds + kRounding; frames_.pop_front()) {
    spent_ -= frames_.front().cost;
    intervals_ -= frames_.front().interval;
  }
  std::erase_if(bursts_, [&](const Burst& each) { return each.clock < frames_.front().clock; });
  const double mean = intervals_ / static_cast<double>(frames_.size());
  interval_ = intervals_ < kSureSpan ? std::max(mean, stated_interval_) : mean;
}

// A stall counts only as far as the frames that it has held up then arrive in a burst.
double RateWindow::without_stalls(double step) {
  const double usual = std::max(interval_, stated_interval_);
  if (last_step_ && step > 2 * *last_step_ && is_stall(step, interval_)) {
    stall_ = std::max(step - usual, 0.0);
    follows_stall_ = true;
    return step - stall_;
  }
  const double made_up = step < usual / 2 ? std::min(usual - step, stall_) : 0;
  // The first step of a stream, or the second of two stalls, has been taken for a low rate.
  const bool was_misread = made_up == 0 && !frames_.empty() && is_stall(frames_.back().interval, step);
  if (was_misread) assume_interval(std::max(step, stated_interval_));
  if ((std::exchange(follows_stall_, false) && made_up > 0) || was_misread)
    bursts_.push_back({clock_, frames_.back().cost});
  stall_ = made_up > 0 ? stall_ - made_up : 0;
  return step + made_up;
}

void RateWindow::assume_interval(double interval) {
  interval_ = interval;
  for (Frame& frame : frames_) frame.interval = interval;
  intervals_ = interval * static_cast<double>(frames_.size());
}

void RateWindow::pay(double cost) {
  frames_.back().cost = cost;
  spent_ += cost;
  for (Burst& burst : bursts_) burst.spent += cost;
}

double RateWindow::frames_within(double seconds) const {
  constexpr double kJitter = 0.1;
  return std::max(std::ceil(seconds / interval_ - kJitter), 1.0);
}

double RateWindow::share_after_burst() const {
  double share = std::numeric_limits<double>::infinity();
  for (const Burst& burst : bursts_) {
    const double frames_left = frames_within(burst.clock + kSeconds - clock_);
    share = std::min(share, (kMostPlanned - burst.spent) / frames_left);
  }
  return share;
}

std::optional<int> RateControl::suggestion() const {
  const int quality = suggestion_;
  return quality > 0 ? std::optional(quality) : std::nullopt;
}

std::string RateControl::why_dropped(const SizeLimits& limits, const Trial& trial) {
  const bool is_too_large = limits.frame_bytes > 0 && trial.bytes > limits.frame_bytes;
  return "its " + std::to_string(static_cast<size_t>(trial.bytes)) +
         " bytes at the lowest quality are too many for " +
         (is_too_large ? "max-frame-bytes=" + std::to_string(limits.frame_bytes)
                       : "bitrate=" + std::to_string(limits.kilobits_a_second));
}

void RateControl::reset() {
  suggestion_ = 0;
  window_ = {};
  debt_ = complexity_ = unrest_ = 0;
}

RateControl::Verdict RateControl::settle(const Frame& frame, Trial first, const EncodeAgain& encode) {
  if (frame.limits.kilobits_a_second > 0) return follow_bitrate(frame, first, encode);
  const Trial trial = search_quality(first, largest_within(frame.limits.frame_bytes, frame.best_quality),
                                     suggestion(), encode);
  suggestion_ = trial.quality;
  return {trial, trial.bytes <= frame.limits.frame_bytes};
}

// At a low frame rate, some windows hold one frame more than others.
double RateControl::budget() const {
  const double most_frames = window_.frames_within(RateWindow::kSeconds);
  const double usual = std::min({window_.interval(), RateWindow::kSeconds, kMostPlanned / most_frames});
  return std::clamp(window_.share_after_burst(), usual / 10, usual);
}

// Where sizes jump from frame to frame, one frame says little, and following it would cost a second encoding.
double RateControl::reaction_seconds() const { return std::max(0.25 + 2 * unrest_, budget()); }
double RateControl::usual_spread() const { return 1.33 * std::exp(2 * unrest_); }

double RateControl::wanted_cost() const {
  const double owed = debt_ - std::clamp(debt_, -kIgnoredDebt, kIgnoredDebt);
  return budget() * (1 - owed / reaction_seconds());
}

RateControl::Verdict RateControl::follow_bitrate(const Frame& frame, Trial first, const EncodeAgain& encode) {
  window_.add_frame(frame.time, frame.stated_interval);
  // Without a stated rate, only the second frame shows what the first was due.
  if (window_.frame_count() == 2 && frame.stated_interval == 0)
    debt_ = std::min(debt_, std::max(window_.spent() - budget(), -kMostDebt));
  const double rate = frame.limits.kilobits_a_second * 1000.0 / 8;
  const double frame_limit =
      frame.limits.frame_bytes > 0 ? frame.limits.frame_bytes : std::numeric_limits<double>::infinity();
  const double slack = kMostDebt + kForgiven * budget();
  const double room = std::min(frame_limit, rate * (kMostSpent - window_.spent()));
  const double least = rate * (budget() - debt_ - slack);
  const double most = std::min(room, rate * (budget() - debt_ + slack));
  const double aim = std::min(most, rate * wanted_cost());
  // Without debt, a frame may run some up. So a stream that is too large at any quality loses frames evenly.
  const double limit = debt_ <= 0 ? room : most;
  const auto goal_within = [&](double spread) {
    return SizeGoal{
        aim, limit, std::max(least, aim / spread), std::min(most, aim * spread), frame.best_quality, 1};
  };

  const bool is_held_by_size = aim >= frame_limit;
  const SizeGoal usual = goal_within(usual_spread());
  const bool will_do = frame.had_suggestion && complexity_ > 0 && !is_held_by_size &&
                       first.bytes >= usual.least && first.bytes <= usual.most;
  const SizeGoal goal =
      is_held_by_size ? largest_within(aim, frame.best_quality) : goal_within(1 + kForgiven);
  const Trial trial = will_do ? first : search_quality(first, goal, suggestion(), encode);
  const bool fits = trial.bytes <= limit;

  const double cost = fits ? trial.bytes / rate : 0;
  window_.pay(cost);
  // What a limit has left unspent is not saved up.
  const bool is_held = is_held_by_size || (fits && trial.quality == frame.best_quality);
  debt_ = std::max(debt_ + cost - budget(), is_held ? std::min(debt_, 0.0) : -slack);
  debt_ -= std::clamp(debt_, -kForgiven * budget(), kForgiven * budget());
  steer(trial, !will_do, rate);
  return {trial, fits};
}

// Each frame is weighed by its own quality, so it does not matter how many started before the last change.
void RateControl::steer(const Trial& trial, bool was_searched, double bytes_a_second) {
  constexpr double kCalm = 0.1, kLargestCountedStep = 0.7, kUnrestFrames = 8;
  const double complexity = trial.bytes / typical_size(trial.quality);
  const auto distance_to = [&](double other) { return std::abs(std::log(complexity / other)); };
  const bool is_cut =
      was_searched && (unrest_ < kCalm || distance_to(complexity_) > std::log(usual_spread()));
  if (complexity_ > 0)
    unrest_ += (std::min(distance_to(last_complexity_), kLargestCountedStep) - unrest_) / kUnrestFrames;
  last_complexity_ = complexity;

  frames_since_cut_ = is_cut ? 1 : frames_since_cut_ + 1;
  complexity_ += (complexity - complexity_) * std::max(1 / frames_since_cut_, budget() / reaction_seconds());
  if (is_cut) {
    suggestion_ = trial.quality;
  } else if (was_searched || std::abs(debt_) > kIgnoredDebt) {
    suggestion_ = typical_quality(bytes_a_second * wanted_cost() / complexity_);
  }
}

}  // namespace cudaimage
