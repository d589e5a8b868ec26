// A main() that repeats the CPU backend's tests for each instruction set that this machine has.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <iostream>

#include "tests/support/backend.hpp"

namespace {

class InstructionSets : public testing::EmptyTestEventListener {
 public:
  int count() const { return static_cast<int>(targets_.size()); }

  void OnTestIterationStart(const testing::UnitTest& /*tests*/, int iteration) override {
    const int64_t target = targets_[iteration % count()];
    hwy::SetSupportedTargetsForTest(target);
    std::cout << "Instruction set: " << hwy::TargetName(target) << '\n';
  }

 private:
  std::vector<int64_t> targets_ = hwy::SupportedAndGeneratedTargets();
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (!cudaimage::test::on_cuda()) {
    auto* sets = new InstructionSets;
    GTEST_FLAG_SET(repeat, GTEST_FLAG_GET(repeat) * sets->count());
    testing::UnitTest::GetInstance()->listeners().Append(sets);
  }
  return RUN_ALL_TESTS();
}
