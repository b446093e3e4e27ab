// Tests CPU quotas, a shortage of file descriptors, and the cancellation of long encodes.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/thread_pool.hpp"
#include "support/samples.hpp"

namespace pixrush::test::process {
namespace {

namespace fs = std::filesystem;

class CpuQuota : public testing::Test {
 protected:
  ~CpuQuota() override { fs::remove_all(root_); }

  void write(const fs::path& name, std::string_view content) {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << content;
  }

  fs::path root_ = fs::temp_directory_path() / concat("pixrush-quota-", getpid());
};

TEST_F(CpuQuota, IsTheMinimumOfTheCgroupAndItsAncestorsRoundedUp) {
  EXPECT_EQ(cpu_quota(root_), std::nullopt);
  write("proc/self/cgroup", "0::/pods/pod:1/job\n");
  write("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  write("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  write("sys/fs/cgroup/pods/pod:1/job/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root_), std::nullopt);
  write("sys/fs/cgroup/pods/pod:1/job/cpu.max", "400000 50000\n");
  EXPECT_EQ(cpu_quota(root_), 8);
  write("sys/fs/cgroup/pods/cpu.max", "210000 100000\n");
  EXPECT_EQ(cpu_quota(root_), 3);

  write("proc/self/cgroup", "0::/\n");  // A container with a cgroup namespace sees this path.
  write("sys/fs/cgroup/cpu.max", "1000 100000\n");
  EXPECT_EQ(cpu_quota(root_), 1);
  write("proc/self/cgroup", "0::/../elsewhere\n");
  EXPECT_EQ(cpu_quota(root_), std::nullopt);
}

TEST_F(CpuQuota, IsFoundInAContainersCgroupV1Mount) {
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/a b/job\n0::/\n");
  write("proc/self/mountinfo",
        "31 30 0:27 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 30 0:28 /docker/a\\040b /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n");
  const auto set_quota = [&](const fs::path& group, std::string_view quota) {
    write("sys/fs/cgroup/cpu,cpuacct" / group / "cpu.cfs_quota_us", quota);
    write("sys/fs/cgroup/cpu,cpuacct" / group / "cpu.cfs_period_us", "100000\n");
  };
  set_quota("job", "-1\n");
  EXPECT_EQ(cpu_quota(root_), std::nullopt);
  set_quota("", "450000\n");
  EXPECT_EQ(cpu_quota(root_), 5);
  set_quota("job", "200000\n");
  EXPECT_EQ(cpu_quota(root_), 2);
}

// While this object exists, the process can open only one more file.
class OneFreeDescriptor {
 public:
  OneFreeDescriptor() {
    getrlimit(RLIMIT_NOFILE, &before_);
    const Descriptor lowest(dup(STDERR_FILENO));
    const rlimit low{static_cast<rlim_t>(lowest.get() + 1), before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
  }
  OneFreeDescriptor(const OneFreeDescriptor&) = delete;
  OneFreeDescriptor& operator=(const OneFreeDescriptor&) = delete;
  ~OneFreeDescriptor() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

TEST(Descriptors, OpenWaitsOnlyIfAShortLivedOneIsOpen) {
  using enum Descriptor::Use;
  // Returns the errno of a second open, or 0. The poll closes the first descriptor after twice the
  // time for which open() waits on long-lived descriptors.
  const auto second_error = [](Descriptor::Use use) {
    const OneFreeDescriptor limit;
    CancelToken never_cancelled;
    Descriptor first = Descriptor::open("/dev/null", O_RDONLY, use, never_cancelled);
    int polls = 0;
    const Poll poll = [&] {
      if (++polls == 10) {
        first.close();
      }
    };
    return CancelToken::watch(poll, [](CancelToken& cancel) {
      return Descriptor::open("/dev/null", O_RDONLY, short_lived, cancel).get() < 0 ? errno : 0;
    });
  };
  EXPECT_EQ(second_error(short_lived), 0);
  EXPECT_EQ(second_error(long_lived), EMFILE);
}

// Polls are 50 ms apart, and the work below takes longer than that on any machine.
class EncoderPolls : public testing::Test {
 protected:
  static Samples bytes_of_noise(int width, int height, int channels) {
    Samples image(width, height, channels, DType::uint8);
    u32 state = 1;
    std::ranges::generate(image.bytes,
                          [&] { return (state = state * 1664525 + 1013904223) >> 24; });
    return image;
  }

  Context context_{{.device = Device::cpu(), .threads = 1}};
};

TEST_F(EncoderPolls, ContinueAfterTheLastRowOfAProgressiveFileIsRead) {
  Samples image = bytes_of_noise(3000, 3000, 3);
  // Each poll writes its number to the last row of blocks, so the file tells when that was read.
  const auto last_blocks = std::span(image.bytes).last(8 * image.view().row_bytes());
  int polls = 0;
  std::ranges::fill(last_blocks, 0);
  EncodeOptions options{.quality = 100, .subsampling = Subsampling::s444, .progressive = true};
  options.poll = [&] { std::ranges::fill(last_blocks, std::min(++polls, 255)); };
  const EncodedBatch files = context_.encode(image.view(), Format::jpeg, options);
  const Source source = Source::memory(files[0].bytes());
  const Samples corner(context_.decode({&source, 1}, {.crop = {{0, 2999, 1, 3000}}})[0]);
  EXPECT_LT(corner.at(0, 0, 0) + 1, polls);
}

TEST_F(EncoderPolls, ContinueWithinALongPngRow) {
  const Samples image = bytes_of_noise(20'000'000, 1, 1);
  int polls = 0;
  EncodeOptions options{.effort = Effort::small};
  options.poll = [&] {
    if (++polls == 3) {
      fail(ErrorKind::io, "enough");
    }
  };
  EXPECT_EQ(thrown_by([&] { context_.encode(image.view(), Format::png, options); }), "io: enough");
}

}  // namespace
}  // namespace pixrush::test::process
