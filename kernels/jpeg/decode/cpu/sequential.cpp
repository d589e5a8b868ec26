// libjpeg-turbo would not do here: its fast path passes over invalid codes in silence.
#include <algorithm>
#include <cstring>

#include "kernels/jpeg/decode/cpu/block_group.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/runtime/interruption.hpp"

#define HWY_TARGET_INCLUDE "kernels/jpeg/decode/cpu/sequential.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::HWY_NAMESPACE {
namespace {

constexpr int kLanes = BlockGroup::kLanes;

// Refills for each symbol, since a branch for that is often mispredicted. Zeros follow the bytes.
class ByteBits {
 public:
  explicit ByteBits(const uint8_t* bytes) : first_(bytes), next_(bytes) { refill(); }

  // The lookup takes the bits that are left over, and so does not wait for the refill.
  Code take(const CodeTables& tables, uint32_t table) {
    const auto* lookup =
        reinterpret_cast<const uint16_t*>(reinterpret_cast<const uint8_t*>(tables.lookups) + table);
    const uint64_t index = bits_ >> (64 - kShortCodeBits);
    Symbol symbol{lookup[index]};
    refill();
    const auto window = static_cast<uint32_t>(bits_ >> kWordBits);
    if (HWY_UNLIKELY(index >= kShortEntries || symbol.none())) symbol = tables.find(table, window);
    bits_ <<= symbol.packed % 64;
    count_ -= symbol.length();
    return {symbol, window};
  }

  uint64_t position() const { return 8 * (next_ - first_) - count_; }

 private:
  // Takes as many whole bytes as fit, which leaves at least 56 bits.
  void refill() {
    uint64_t bytes = 0;
    std::memcpy(&bytes, next_, sizeof bytes);
    bits_ |= __builtin_bswap64(bytes) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }

  const uint8_t *first_, *next_;
  uint64_t bits_ = 0, count_ = 0;
};

// Gathers a group for each block of an MCU. An MCU that gets no data is grey.
class ScanDecoder {
 public:
  ScanDecoder(const CpuJob& job, const Scan& scan) : job_(job), scan_(scan) {
    for (int index = 0; index < scan.component_count; ++index)
      quant_[index] = in_zigzag_order(scan.components[index].quant);
    for_each_unit(scan, 0, [&](int index, int x, int y) { units_[unit_count_++] = {index, {x, y}}; });
    std::fill_n(groups_, unit_count_, BlockGroup{});
  }

  // Returns how many MCUs had all their data.
  HWY_FLATTEN int read_interval(const ScanWalker& walker, const IntervalBytes& data, int first, int count,
                                Findings& findings) {
    const CodeTables tables = walker.tables();
    BasicBlockReader<ByteBits> reader(data.bytes());
    std::array<int16_t, kMaxComponents> last_dc{};
    for (int mcu = 0; mcu < count; ++mcu) {
      while (first + mcu >= first_mcu_ + kLanes) write_groups();
      for (int unit = 0; unit < unit_count_; ++unit) {
        const int index = units_[unit].index, pair = walker.pair_of(index);
        int16_t* const block = groups_[unit].block(first + mcu - first_mcu_);
        block[0] = last_dc[index] = static_cast<int16_t>(last_dc[index] + reader.read_dc(tables, pair));
        reader.read_ac(tables, pair,
                       [block](unsigned at, int value) { block[at * kLanes] = static_cast<int16_t>(value); });
      }
      if (reader.position() > data.bits) return mcu;
    }
    if (reader.corrupt()) findings.add(Finding::InvalidCode);
    if (data.bits - reader.position() >= 8) judge_end(walker, data, reader.position(), findings);
    return count;
  }

  void finish() {
    while (first_mcu_ < scan_.mcu_count) write_groups();
  }

 private:
  struct Unit {
    int index;  // in the scan
    BlockPlace in_mcu;
  };

  HWY_NOINLINE static void judge_end(const ScanWalker& walker, const IntervalBytes& data, uint32_t end,
                                     Findings& findings) {
    judge_interval_end(data.into_words(), end, findings, walker.tables(), walker.cycle());
  }

  HWY_NOINLINE void write_groups() {
    Interruption::check_now_and_then(first_mcu_);
    const int count = std::min(kLanes, scan_.mcu_count - first_mcu_);
    BlockPlace mcus[kLanes], places[kLanes];
    for (BlockPlace next{first_mcu_ % scan_.mcus_across, first_mcu_ / scan_.mcus_across};
         BlockPlace & mcu : mcus) {
      mcu = next;
      if (++next.x == scan_.mcus_across) next = {0, next.y + 1};
    }
    for (int unit = 0; unit < unit_count_; ++unit) {
      const auto [index, in_mcu] = units_[unit];
      const ScanComponent& component = scan_.components[index];
      for (int lane = 0; lane < kLanes; ++lane) {
        places[lane] = {mcus[lane].x * component.blocks_across + in_mcu.x,
                        mcus[lane].y * component.blocks_down + in_mcu.y};
      }
      write_group(groups_[unit], std::span(places, count), quant_[index], job_.layout.frame.precision,
                  job_.planes[component.index]);
      groups_[unit] = {};
    }
    first_mcu_ += kLanes;
  }

  BlockGroup groups_[kMaxBlocksInMcu];
  const CpuJob& job_;
  const Scan& scan_;
  QuantTable quant_[kMaxComponents];
  Unit units_[kMaxBlocksInMcu];
  int unit_count_ = 0, first_mcu_ = 0;
};

void decode_scan(const CpuJob& job, const ScanLayout& scan, ScanWalker& walker, Findings& findings) {
  ScanDecoder decoder(job, scan.scan);
  walker.walk(job.layout, scan, job.file, findings, [&](const IntervalBytes& data, int first, int count) {
    return decoder.read_interval(walker, data, first, count, findings);
  });
  decoder.finish();
}

}  // namespace
}  // namespace cudaimage::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg {

HWY_EXPORT(decode_scan);

Findings decode_sequential(const CpuJob& job, ScanWalker& walker) {
  Findings findings;
  for (const ScanLayout& scan : job.layout.scans)
    HWY_DYNAMIC_DISPATCH(decode_scan)(job, scan, walker, findings);
  return findings;
}

}  // namespace cudaimage::jpeg
#endif
