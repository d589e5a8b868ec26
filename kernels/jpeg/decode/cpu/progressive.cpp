#include <cstring>
#include <memory>

#include "kernels/jpeg/decode/cpu/block_group.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/jpeg/decode/progression.hpp"
#include "kernels/jpeg/decode/smoothing.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_BROKEN_TARGETS HWY_AVX3  // no faster here than AVX2
#define HWY_TARGET_INCLUDE "kernels/jpeg/decode/cpu/progressive.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::HWY_NAMESPACE {
namespace {

HWY_FLATTEN int read_blocks(BandReader& shared, const Scan& scan, int first, int count, AcGroup* groups,
                            int pitch) {
  constexpr int kLanes = BlockGroup::kLanes;
  BandReader reader = shared;  // in registers
  int whole = 0;
  for (int x = first % scan.mcus_across, y = first / scan.mcus_across; whole < count; ++whole) {
    const unsigned block = y * pitch + x;
    AcGroup& group = groups[block / kLanes];
    reader.decode_into<kLanes>(group.blocks.block(block % kLanes), group.nonzero[block % kLanes]);
    if (reader.ran_out()) break;
    if (++x == scan.mcus_across) x = 0, ++y;
  }
  shared = reader;
  return whole;
}

}  // namespace
}  // namespace cudaimage::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg {
namespace {

HWY_EXPORT(read_blocks);

constexpr int kLanes = BlockGroup::kLanes;

// Takes the file's memory, and decodes its scans. Those of one component's AC coefficients follow one
// another, and so do all DC scans; these lines of work are independent.
class Coefficients {
 public:
  Coefficients(const CpuJob& job, MemoryPool& pool) : job_(job), frame_(job.layout.frame) {
    for (int index = 0; index < frame_.component_count; ++index) {
      const int pitch = frame_.mcus_across() * frame_.components[index].sampling_x;
      const int groups = divide_up(pitch * frame_.mcus_down() * frame_.components[index].sampling_y, kLanes);
      memory_[index] = pool.take(Memory::Pageable, groups * (sizeof(AcGroup) + kLanes * sizeof(int16_t)));
      ac_[index] = memory_[index]->as<AcGroup>();
      dc_[index] = {reinterpret_cast<int16_t*>(ac_[index] + groups), pitch};
      parallel_for(groups, kGroupsWorthAThread, [&](int begin, int end) {
        std::fill(ac_[index] + begin, ac_[index] + end, AcGroup{});
        std::fill(dc_[index].values + begin * kLanes, dc_[index].values + end * kLanes, 0);
      });
    }
  }

  Findings decode_scans() {
    std::array<Findings, kMaxComponents + 1> found;
    parallel_for(frame_.component_count + 1, 1, [&](int begin, int end) {
      for (int line = begin; line < end; ++line) decode_line(line, found[line]);
    });
    for (const Findings& findings : found) found[0].add(findings);
    return found[0];
  }

  void write_planes() const {
    const Smoothings smoothings =
        needs_smoothing(job_.layout) ? plan_smoothing(job_.layout, last_whole_mcus_) : Smoothings{};
    for (int index = 0; index < frame_.component_count; ++index) {
      const int blocks = divide_up(frame_.components[index].height, kBlockSide) * dc_[index].pitch;
      const QuantTable quant = in_zigzag_order(job_.layout.progress[index].quant);
      parallel_for(blocks, kGroupsWorthAThread * kLanes, [&](int begin, int end) {
        for (int first = begin; first < end; first += kLanes)
          write_blocks(index, first, std::min(kLanes, end - first), quant, smoothings[index]);
      });
    }
  }

 private:
  static constexpr int kGroupsWorthAThread = 128;

  void decode_line(int line, Findings& findings) {
    const auto walker = std::make_unique<ScanWalker>();
    for (const ScanLayout& layout : job_.layout.scans) {
      const Scan& scan = layout.scan;
      if (line != (scan.band.first == 0 ? frame_.component_count : scan.components[0].index)) continue;
      std::vector<uint32_t> whole = walker->walk(
          job_.layout, layout, job_.file, findings, [&](const IntervalBytes& bytes, int first, int count) {
            const IntervalData data = bytes.into_words();
            return scan.band.first == 0 ? read_dc(*walker, scan, data, first, count, findings)
                                        : read_ac(*walker, scan, data, first, count, findings);
          });
      if (&layout == &job_.layout.scans.back()) last_whole_mcus_ = std::move(whole);
    }
  }

  int read_dc(const ScanWalker& walker, const Scan& scan, const IntervalData& data, int first, int count,
              Findings& findings) const {
    std::array<uint16_t, kMaxComponents> sums{};
    uint32_t bit = 0;
    for (int mcu = 0; mcu < count; ++mcu) {
      Interruption::check_now_and_then(first + mcu);
      for_each_unit(scan, first + mcu, [&](int index, int x, int y) {
        int16_t& coefficient = dc_[scan.components[index].index].at(x, y);
        const uint32_t window = data.window(bit);
        if (scan.band.refines) {
          coefficient = static_cast<int16_t>(coefficient | (window >> 31) << scan.band.low_bit);
          ++bit;
          return;
        }
        const Symbol symbol = walker.tables().find(CodeTables::dc_table(walker.pair_of(index)), window);
        if (symbol.invalid()) findings.add(Finding::InvalidCode);
        bit += symbol.length();
        sums[index] += symbol.value(window);
        coefficient = static_cast<int16_t>(sums[index] << scan.band.low_bit);
      });
      if (bit > data.bits) return mcu;
    }
    judge_spare_bytes(data, bit, findings);
    return count;
  }

  int read_ac(const ScanWalker& walker, const Scan& scan, const IntervalData& data, int first, int count,
              Findings& findings) const {
    const int component = scan.components[0].index;
    BandReader reader{data, walker.tables(), scan.band};
    int whole = 0;
    while (whole < count && !reader.ran_out()) {
      const int block = first + whole,
                to_check = Interruption::kBetweenChecks - block % Interruption::kBetweenChecks;
      Interruption::check_now_and_then(block);
      whole += HWY_DYNAMIC_DISPATCH(read_blocks)(reader, scan, block, std::min(count - whole, to_check),
                                                 ac_[component], dc_[component].pitch);
    }
    if (reader.corrupt) findings.add(Finding::InvalidCode);
    if (whole == count) reader.judge_end(findings);
    return whole;
  }

  void write_blocks(int component, int first, int count, const QuantTable& quant,
                    const Smoothing& smoothing) const {
    const DcPlane& dc = dc_[component];
    BlockGroup& group = ac_[component][first / kLanes].blocks;
    BlockPlace places[kLanes], next{first % dc.pitch, first / dc.pitch};
    for (int lane = 0; lane < count; ++lane) {
      places[lane] = next;
      *group.block(lane) = dc.at(next.x, next.y);
      if (smoothing.wanted && next.x < smoothing.blocks_across)
        smoothing.apply<kLanes>(group.block(lane), quant.data(), dc, next.x, next.y);
      if (++next.x == dc.pitch) next = {0, next.y + 1};
    }
    write_group(group, std::span(places, count), quant, frame_.precision, job_.planes[component]);
  }

  const CpuJob& job_;
  const Frame& frame_;
  std::array<PooledBuffer, kMaxComponents> memory_;
  std::array<AcGroup*, kMaxComponents> ac_{};
  std::array<DcPlane, kMaxComponents> dc_{};
  std::vector<uint32_t> last_whole_mcus_;
};

}  // namespace

Findings decode_progressive(const CpuJob& job, MemoryPool& pool) {
  Coefficients coefficients(job, pool);
  const Findings findings = coefficients.decode_scans();
  coefficients.write_planes();
  return findings;
}

}  // namespace cudaimage::jpeg
#endif
