#include <algorithm>

#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/jpeg/decode/prediction.hpp"
#include "kernels/runtime/interruption.hpp"

namespace cudaimage::jpeg {
namespace {

// Writes the differences. As in libjpeg, the row of MCUs in which the data runs out is finished with zeros.
int read_differences(const CpuJob& job, const ScanWalker& walker, const Scan& scan, const IntervalData& data,
                     int first, int count, Findings& findings) {
  const CodeTables tables = walker.tables();
  uint32_t bit = 0;
  int whole = 0;
  for (int mcu = 0; mcu < count && (bit <= data.bits || mcu % scan.mcus_across != 0); ++mcu) {
    Interruption::check_now_and_then(first + mcu);
    for_each_unit(scan, first + mcu, [&](int index, int x, int y) {
      const uint32_t window = data.window(bit);
      const Symbol symbol = tables.find(CodeTables::dc_table(walker.pair_of(index)), window);
      if (symbol.invalid()) findings.add(Finding::InvalidCode);
      if (bit <= data.bits) bit += symbol.length();
      row_of(job.planes[scan.components[index].index], y)[x] = lossless_difference(symbol, window);
    });
    whole += bit <= data.bits;
  }
  if (whole == count) judge_interval_end(data, bit, findings);
  return whole;
}

template <int kPredictor>
void add_predictions(uint16_t* row, const uint16_t* above, int width) {
  row[0] += above[0];
  for (int x = 1; x < width; ++x) row[x] += predict(kPredictor, row[x - 1], above[x], above[x - 1]);
}

// `rows_read` is for each interval, in rows of MCUs.
void predict_plane(const CpuJob& job, const Scan& scan, const ScanComponent& component,
                   const std::vector<int>& rows_read) {
  constexpr std::array kByPredictor = {add_predictions<1>, add_predictions<2>, add_predictions<3>,
                                       add_predictions<4>, add_predictions<5>, add_predictions<6>,
                                       add_predictions<7>};
  const ComponentView& plane = job.planes[component.index];
  const int interval_rows = scan.mcus_in_interval / scan.mcus_across * component.blocks_down;
  const auto first = static_cast<uint16_t>(first_prediction(job.layout.frame.precision, scan.band.low_bit));
  for (int y = 0; y < plane.height; ++y) {
    Interruption::check_now_and_then(y * 64);
    uint16_t* row = row_of(plane, y);
    if (y % interval_rows >= rows_read[y / interval_rows] * component.blocks_down) {
      std::fill_n(row, plane.width, first);
    } else if (y % interval_rows == 0) {
      row[0] += first;
      for (int x = 1; x < plane.width; ++x) row[x] += row[x - 1];
    } else {
      kByPredictor[scan.predictor - 1](row, row_of(plane, y - 1), plane.width);
    }
  }
}

}  // namespace

Findings decode_lossless(const CpuJob& job, ScanWalker& walker) {
  Findings findings;
  for (const ScanLayout& layout : job.layout.scans) {
    const Scan& scan = layout.scan;
    std::vector<int> rows_read(scan.interval_count());
    walker.walk(job.layout, layout, job.file, findings, [&](const IntervalBytes& data, int first, int count) {
      const int whole = read_differences(job, walker, scan, data.into_words(), first, count, findings);
      rows_read[first / scan.mcus_in_interval] = whole / scan.mcus_across + 1;
      return whole;
    });
    for (const ScanComponent& component : std::span(scan.components).first(scan.component_count))
      predict_plane(job, scan, component, rows_read);
  }
  return findings;
}

}  // namespace cudaimage::jpeg
