/* The limits of control groups, read from made-up trees. */
#include <math.h>
#include <sys/stat.h>

#include "platform/cgroup_limits.h"
#include "support.h"

TEST(version_2_takes_the_tightest_ancestor_and_counts_the_page_cache_as_available)
{
	assert_int_equal(mkdir("a b", 0700) | mkdir("a b/pod", 0700) | mkdir("a b/pod/job", 0700),
			 0);
	write_text("cgroup", "0::/pod/job\n");
	write_text("mountinfo", "1 0 0:1 / / rw - ext4 /dev/vda rw\n"
				"2 1 0:2 / a\\040b rw shared:9 - cgroup2 cgroup2 rw\n");
	write_text("a b/pod/job/memory.max", "max\n");
	write_text("a b/pod/job/cpu.max", "max 100000\n");
	write_text("a b/pod/job/cpu.stat", "nr_periods 9\nnr_throttled 3\n");
	assert_true(cgroup_memory(".").available_bytes == UINT64_MAX);
	assert_true(isinf(cgroup_throttling_quota(".")));

	write_text("a b/pod/job/memory.max", "5000\n");
	write_text("a b/pod/job/memory.current", "1000\n");
	write_text("a b/pod/memory.max", "9000\n");
	write_text("a b/pod/memory.current", "8000\n");
	write_text("a b/pod/memory.stat", "file 999\ninactive_file 300\nactive_file 20\n");
	assert_int_equal(cgroup_memory(".").limit_bytes, 5000);
	assert_int_equal(cgroup_memory(".").available_bytes, 1320);

	write_text("a b/cpu.max", "150000 100000\n");
	write_text("a b/cpu.stat", "nr_periods 9\nnr_throttled 0\n");
	assert_true(isinf(cgroup_throttling_quota(".")));
	write_text("a b/cpu.stat", "nr_periods 9\nnr_throttled 1\n");
	assert_between(cgroup_throttling_quota("."), 1.5, 1.5);
}

TEST(version_1_works_where_only_the_own_group_is_mounted)
{
	assert_int_equal(mkdir("memory", 0700) | mkdir("cpu", 0700), 0);
	write_text("cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/id\n1:memory:/docker/id\n0::/\n");
	write_text("mountinfo", "1 0 0:1 / cpuset rw - cgroup cgroup rw,cpuset\n"
				"2 0 0:2 /docker/i other rw - cgroup cgroup rw,memory\n"
				"3 0 0:2 /docker/id memory rw - cgroup cgroup rw,memory\n"
				"4 0 0:3 /docker/id cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
	write_text("memory/memory.limit_in_bytes", "9223372036854771712\n");
	write_text("cpu/cpu.cfs_quota_us", "-1\n");
	write_text("cpu/cpu.cfs_period_us", "100000\n");
	write_text("cpu/cpu.stat", "nr_throttled 1\n");
	assert_true(cgroup_memory(".").limit_bytes == UINT64_MAX);
	assert_true(isinf(cgroup_throttling_quota(".")));

	write_text("memory/memory.limit_in_bytes", "4000\n");
	write_text("memory/memory.usage_in_bytes", "4100\n");
	write_text("cpu/cpu.cfs_quota_us", "50000\n");
	assert_int_equal(cgroup_memory(".").available_bytes, 0);
	write_text("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 600\n");
	assert_int_equal(cgroup_memory(".").available_bytes, 500);
	assert_between(cgroup_throttling_quota("."), 0.5, 0.5);
}
