#include "kernels/runtime/cores.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace cudaimage::test {
namespace {

class Cores : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

  const std::filesystem::path root_ = testing::TempDir() + "cores-" + std::to_string(getpid());
};

TEST_F(Cores, TheLeastVersion2QuotaAboveTheProcessCountsRoundedUp) {
  write("proc/self/cgroup", "0::/pods/camera\n");
  write("sys/fs/cgroup/other/cpu.max", "100000 100000\n");
  write("sys/fs/cgroup/pods/camera/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root_), std::nullopt);
  write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_cores(root_), 3);
  write("sys/fs/cgroup/pods/camera/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_cores(root_), 3);
  write("sys/fs/cgroup/pods/camera/cpu.max", "10000 100000\n");
  EXPECT_EQ(cgroup_cores(root_), 1);
}

TEST_F(Cores, AContainerWithItsOwnNamespaceHasItsQuotaAtTheTop) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/cpu.max", "200000 50000\n");
  EXPECT_EQ(cgroup_cores(root_), 4);
}

TEST_F(Cores, AVersion1ContainerSeesItsOwnCgroupAtTheMountPoint) {
  write("proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/1f\n0::/\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cores(root_), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(cgroup_cores(root_), 2);
}

TEST_F(Cores, WithoutCgroupsThereIsNoQuota) { EXPECT_EQ(cgroup_cores(root_), std::nullopt); }

TEST_F(Cores, TheAffinityCounts) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

}  // namespace
}  // namespace cudaimage::test
