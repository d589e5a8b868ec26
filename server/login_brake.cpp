#include "server/login_brake.hpp"

namespace cudaimage::server {
namespace {

using namespace std::chrono_literals;

constexpr int kFreeMistakes = 5;
constexpr Clock::duration kSpacing = 1s, kLongestWait = 5s, kMemory = 10min;
constexpr size_t kMostRecords = 10'000;

// One machine has a whole network of IPv6 addresses. IPv4 ones lie at the end of one such network.
std::string owner_of(GInetAddress* address) {
  constexpr size_t kNetworkBytes = 8;
  const std::string bytes(reinterpret_cast<const char*>(g_inet_address_to_bytes(address)),
                          g_inet_address_get_native_size(address));
  return bytes.starts_with(std::string(kNetworkBytes, 0)) ? bytes : bytes.substr(0, kNetworkBytes);
}

}  // namespace

LoginBrake::Record& LoginBrake::record_of(GInetAddress* address, Clock::time_point now) {
  const std::string owner = owner_of(address);
  if (records_.size() >= kMostRecords && !records_.contains(owner))
    records_.erase(
        std::ranges::min_element(records_, {}, [](const auto& entry) { return entry.second.last_seen; }));
  Record& record = records_[owner];
  record.last_seen = now;
  if (now - record.last_mistake > kMemory) {
    record.mistakes = 0;
    record.mistakes_by_name.clear();
  }
  return record;
}

LoginBrake::Verdict LoginBrake::judge(GInetAddress* address, const Attempt& attempt) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  Record& record = record_of(address, now);
  const auto count = [](int& mistakes) { mistakes = std::min(mistakes, kFreeMistakes) + 1; };
  if (!attempt.is_right) {
    record.last_mistake = now;
    count(record.mistakes);
    if (attempt.name_exists) count(record.mistakes_by_name[attempt.name]);
  }
  const bool waits = attempt.is_right ? record.proven[attempt.name] != attempt.digest &&
                                            record.mistakes_by_name[attempt.name] >= kFreeMistakes
                                      : record.mistakes > kFreeMistakes;
  Verdict verdict;
  if (waits) {
    const Clock::time_point answer = std::max(record.next_answer, now) + kSpacing;
    if (answer - now > kLongestWait) return {kSpacing, false};
    record.next_answer = answer;
    verdict.wait = answer - now;
  }
  if (attempt.is_right) record.proven[attempt.name] = attempt.digest;
  return verdict;
}

}  // namespace cudaimage::server
