#include <algorithm>

#include "kernels/jpeg/decode/block_output.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/jpeg/decode/libjpeg_planes.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr int kDeepPrecision = 12;

// Calls read_block(reader, scan, index in the scan, x, y) for each block that has data, and begin() before
// each interval's.
template <class Begin, class ReadBlock>
Findings read_scans(const CpuJob& job, ScanWalker& walker, Begin begin, ReadBlock read_block) {
  Findings findings;
  for (const ScanLayout& scan : job.layout.scans) {
    walker.walk(job.layout, scan, job.file, findings, [&](const IntervalData& data, int first, int count) {
      BlockReader reader(data, 0);
      begin(scan.scan);
      for (int mcu = 0; mcu < count; ++mcu) {
        Interruption::check_now_and_then(first + mcu);
        for_each_unit(scan.scan, first + mcu,
                      [&](int index, int x, int y) { read_block(reader, scan.scan, index, x, y); });
        if (reader.position() > data.bits) return mcu;
      }
      if (reader.corrupt()) findings.add(Finding::InvalidCode);
      judge_interval_end(data, reader.position(), findings, walker.tables(), walker.cycle());
      return count;
    });
  }
  return findings;
}

// libjpeg-turbo's warnings would not do: its fast path passes over invalid codes in silence.
Findings check_scans(const CpuJob& job, ScanWalker& walker) {
  return read_scans(
      job, walker, [](const Scan&) {},
      [&](BlockReader& reader, const Scan&, int index, int, int) {
        reader.read_dc(walker.tables(), walker.pair_of(index));
        reader.read_ac(walker.tables(), walker.pair_of(index), [](int, int) {});
      });
}

Findings decode_deep(const CpuJob& job, ScanWalker& walker) {
  std::fill_n(reinterpret_cast<uint16_t*>(job.planes[0].data), planes_size(job.layout.frame) / 2,
              1 << (kDeepPrecision - 1));
  std::array<int16_t, kMaxComponents> last_dc{};
  std::array<QuantTable, kMaxComponents> quant{};
  const Scan* prepared = nullptr;
  const auto begin = [&](const Scan& scan) {
    last_dc = {};
    if (std::exchange(prepared, &scan) == &scan) return;
    for (int index = 0; index < scan.component_count; ++index)
      quant[index] = in_zigzag_order(scan.components[index].quant);
  };
  return read_scans(job, walker, begin, [&](BlockReader& reader, const Scan& scan, int index, int x, int y) {
    int16_t coefficients[kBlockSize] = {};
    const int pair = walker.pair_of(index);
    coefficients[0] = last_dc[index] =
        static_cast<int16_t>(last_dc[index] + reader.read_dc(walker.tables(), pair));
    reader.read_ac(walker.tables(), pair,
                   [&](int at, int value) { coefficients[at] = static_cast<int16_t>(value); });
    write_block<kDeepPrecision, 1>(coefficients, quant[index].data(),
                                   job.planes[scan.components[index].index], x * kBlockSide, y * kBlockSide);
  });
}

}  // namespace

Findings decode_sequential(const CpuJob& job, ScanWalker& walker) {
  if (job.layout.frame.precision == kDeepPrecision) return decode_deep(job, walker);
  Findings findings;
  parallel_for(2, 1, [&](int begin, int end) {
    if (begin == 0) decode_with_libjpeg(job.layout, job.planes);
    if (end == 2) findings = check_scans(job, walker);
  });
  return findings;
}

}  // namespace cudaimage::jpeg
