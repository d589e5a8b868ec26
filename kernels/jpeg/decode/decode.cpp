#include "kernels/jpeg/decode/decode.hpp"

#include <numeric>

#include "kernels/jpeg/decode/decoder.hpp"

namespace cudaimage::jpeg {

void start_decode(DecodeTask task, Workspace& workspace) {
  Decoder& decoder = workspace.state<Decoder>();
  decoder.stage(std::move(task));
  decoder.start(workspace);
}

std::optional<DecodeReport> finish_decode(Workspace& workspace) {
  return workspace.state<Decoder>().finish(workspace);
}

// `step` returns whether its file is finished.
template <class Step>
void DecodeBatch::advance(Step step) {
  const auto is_finished = [&](size_t index) {
    try {
      return step(index, batch_.select(index));
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception&) {
      outcomes_[index].failure = std::current_exception();
      return true;
    }
  };
  try {
    std::erase_if(unfinished_, is_finished);
    batch_.submit();
  } catch (const std::exception&) {
    batch_.stream().finish();  // before the files and the outputs go
    throw;
  }
}

DecodeBatch::DecodeBatch(std::vector<DecodeTask> tasks, Workspace& workspace,
                         const std::function<void()>& when_staged)
    : batch_(workspace, tasks.size()), outcomes_(tasks.size()), unfinished_(tasks.size()) {
  std::iota(unfinished_.begin(), unfinished_.end(), 0);
  advance([&](size_t index, Workspace& own) {
    if (tasks.size() > 1) tasks[index].settings.aim = Aim::Throughput;
    own.state<Decoder>().stage(std::move(tasks[index]));
    return false;
  });
  if (when_staged) when_staged();
  advance([](size_t /*index*/, Workspace& own) {
    own.state<Decoder>().start(own);
    return false;
  });
}

DecodeBatch::~DecodeBatch() {
  if (!outcomes_.empty()) batch_.stream().finish();
}

std::vector<DecodeBatch::Outcome> DecodeBatch::finish(Waiting waiting) {
  Stream& stream = batch_.stream();
  for (stream.wait(stream.fence(), waiting); !unfinished_.empty();) {
    advance([this](size_t index, Workspace& own) {
      const std::optional<DecodeReport> report = finish_decode(own);
      if (report) outcomes_[index].report = *report;
      return report.has_value();
    });
    if (!unfinished_.empty() ||
        std::ranges::any_of(outcomes_, [](const Outcome& own) { return bool(own.failure); }))
      stream.wait(stream.fence(), waiting);
  }
  return std::exchange(outcomes_, {});
}

DecodeReport decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                    const DecodeSettings& settings, Workspace& workspace) {
  const DecodeBatch::Outcome outcome =
      DecodeBatch({{&header, file, output, settings}}, workspace).finish(Waiting::Eager)[0];
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  return outcome.report;
}

}  // namespace cudaimage::jpeg
