#include "kernels/jpeg/decode/decode.hpp"

#include "kernels/jpeg/decode/cpu/decoder.hpp"
#include "kernels/jpeg/decode/cuda/decoder.hpp"

namespace cudaimage::jpeg {
namespace {

const char* describe_damage(Finding finding) {
  switch (finding) {
    case Finding::RestartMarkerLost:
      return "a restart marker is lost or out of order";
    case Finding::CutShort:
      return "the scan ends before its last block";
    case Finding::ScanMissing:
      return "a scan is missing or has a broken header";
    case Finding::InvalidCode:
      return "the scan is corrupt: it holds an invalid code";
    case Finding::EndsOutOfStep:
      return "the scan is corrupt: its data goes on after the last block";
    case Finding::SpareBytes:
    case Finding::UnevenSpareBytes:
    case Finding::BlocksLeftOver:
    case Finding::NeedsSearch:
    case Finding::NeedsCpu:
    case Finding::Count:
      break;
  }
  return "";
}

}  // namespace

DecodeReport make_report(const FileLayout& layout, const Findings& in_data, bool cpu_fallback) {
  const auto found = [&](Finding finding) { return layout.findings.has(finding) || in_data.has(finding); };
  DecodeReport report{.damage = {}, .cpu_fallback = cpu_fallback, .quirks = layout.quirks};
  for (int index = 0; index < static_cast<int>(Finding::Count) && report.damage.empty(); ++index) {
    if (found(static_cast<Finding>(index))) report.damage = describe_damage(static_cast<Finding>(index));
  }
  if (report.damage.empty() && found(Finding::SpareBytes)) note(report.quirks, Quirk::SpareBytes);
  if (report.damage.empty() && found(Finding::UnevenSpareBytes)) report.leftover = Leftover::Bytes;
  if (report.damage.empty() && found(Finding::BlocksLeftOver)) report.leftover = Leftover::Blocks;
  if (found(Finding::NeedsSearch)) report.next_attempt = Attempt::Thorough;
  if (found(Finding::NeedsCpu)) report.next_attempt = Attempt::OnCpu;
  return report;
}

void start_decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                  const DecodeOptions& options, Workspace& workspace) {
  if (workspace.stream().on_gpu()) {
    workspace.state<GpuDecoder>().start(header, file, output, options);
  } else {
    workspace.state<CpuDecoder>().decode(header, file, output, options);
  }
}

DecodeReport finish_decode(Workspace& workspace) {
  if (workspace.stream().on_gpu()) {
    GpuDecoder& decoder = workspace.state<GpuDecoder>();
    return make_report(decoder.layout(), decoder.finish(), decoder.used_the_cpu());
  }
  const CpuDecoder& decoder = workspace.state<CpuDecoder>();
  return make_report(decoder.layout(), decoder.findings(), decoder.layout().frame.arithmetic);
}

DecodeReport decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                    DecodeOptions options, Workspace& workspace) {
  for (;;) {
    start_decode(header, file, output, options, workspace);
    workspace.stream().synchronize();
    DecodeReport report = finish_decode(workspace);
    if (!report.next_attempt) return report;
    options.attempt = *report.next_attempt;
  }
}

}  // namespace cudaimage::jpeg
