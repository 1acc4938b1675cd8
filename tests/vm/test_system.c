/* bbprof under a container's limits, on one core, and under the settings of other systems. */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "e2e/service.h"

#define GROUPS "/tmp/groups"
#define MEMBENCH "membench", "bandwidth", "--no-plot", "--engine=user", "--op=read", "-n1"

static void set(const char *path, const char *value)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	assert_true(file_write_all(fd, value, strlen(value)));
}

static void join_group(void)
{
	set(GROUPS "/outer/inner/cgroup.procs", "0");
}

/* Makes new control groups, and puts the limit on the parent of the one that join_group() joins. */
static void limit_group(const char *file, const char *value)
{
	if (!mkdir(GROUPS, 0755))
		assert_int_equal(mount("none", GROUPS, "cgroup2", 0, NULL), 0);
	set(GROUPS "/cgroup.subtree_control", "+memory +cpu");
	rmdir(GROUPS "/outer/inner");
	rmdir(GROUPS "/outer");
	assert_int_equal(mkdir(GROUPS "/outer", 0755), 0);
	assert_int_equal(mkdir(GROUPS "/outer/inner", 0755), 0);
	set(formatted(GROUPS "/outer/%s", file), value);
}

TEST(a_memory_limit_gives_a_refusal_or_a_smaller_default)
{
	limit_group("memory.max", "48M");
	fails_with(run_with(PREPARED(join_group), MEMBENCH, "--size=100M"), STATUS_USAGE, "room");
	succeeds(run_with(PREPARED(join_group), MEMBENCH, "--interfere=write"));
	assert_contains(read_file(GROUPS "/outer/memory.events", NULL), "oom_kill 0");
}

TEST(a_cpu_quota_that_throttles_gives_a_warning)
{
	limit_group("cpu.max", "10000 20000");
	succeeds(run_with(PREPARED(join_group), MEMBENCH, "--size=1M", "--interfere=write:1M"));
	assert_true(has_warning(load("bbprof-membench.json"), "cpu_quota"));

	limit_group("cpu.max", "800000 100000");
	succeeds(run_with(PREPARED(join_group), MEMBENCH, "--size=1M", "--interfere=write:1M"));
	assert_false(has_warning(load("bbprof-membench.json"), "cpu_quota"));
}

static struct finished profile_witness(void)
{
	return bbprof("profile", QUICK, "--backend=cold", "--cpu=0", "--show-output",
		      "--regions=text", target("witness"), "work");
}

TEST(the_only_core_is_not_taken_at_real_time_priority)
{
	assert_contains(succeeds(profile_witness()).err, "fifo");
	set("/sys/devices/system/cpu/cpu1/online", "0");

	struct finished run = profile_witness();

	set("/sys/devices/system/cpu/cpu1/online", "1");
	assert_contains(succeeds(run).err, "ordinary");
}

static void interleave(void)
{
	uint64_t all_nodes = UINT64_MAX;

	assert_int_equal(syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &all_nodes, 9), 0);
}

TEST(pages_get_their_colors_under_an_interleaving_policy)
{
	json_t *point;
	size_t i;

	succeeds(run_with(PREPARED(interleave), "migrate", QUICK, "--regions=data", "--top=all",
			  "--pool=colors:1/16", "--interfere=read:64K", target("chase-static"),
			  "work"));
	json_array_foreach(json_object_get(load("bbprof-migrate.json"), "points"), i, point)
		assert_int_equal(number_at(point, "unmoved_pages"), 0);
	assert_true(i > 1);
	succeeds(run_with(PREPARED(interleave), MEMBENCH, "--size=2M", "--pool=colors:1/16"));
}

/* Linux 6.12 and later heed the option that scripts/vm gives to this part of the suite. */
TEST(breakpoints_work_without_forced_writes_to_proc_mem)
{
	assert_contains(scoped(file_read("/proc/cmdline")), "proc_mem.force_override=never");
	succeeds(bbprof("profile", QUICK, target("chase"), "work"));
	assert_true(json_array_size(json_object_get(load(PROFILE), "pages")));

	/* With two cores, QEMU can keep a stale translation of code that gets a breakpoint. */
	for (int i = 0; i < 2; i++) {
		struct service service =
			service_start(PREPARED(use_one_core), i ? "threads" : "waits");

		succeeds(collect(
			start(PREPARED(use_one_core), "profile", QUICK, service.option, "work")));
		service_end(&service);
		assert_non_null(page_of(load(PROFILE), "table", 0));
	}
}

TEST(tagged_memory_keeps_its_tags_and_their_checks)
{
	require(arch_has_memory_tags(), "mte", "the processor has no memory tags");
	assert_contains(succeeds(bbprof("profile", QUICK, "--show-output", "--regions=anon",
					target("tagged"), "work"))
				.out,
			"checked");
	succeeds(bbprof("migrate", QUICK, "--regions=anon", "--top=all", "--pool=colors:1/4",
			"--interfere=read:64K", target("tagged"), "work"));

	pid_t pid = start(((struct launch){ target("tagged"), use_one_core }), "end");

	await_text(pid, ".err", "tagged");
	succeeds(collect(start(PREPARED(use_one_core), "profile", QUICK, formatted("--pid=%d", pid),
			       "work")));
	write_text("end", "");
	succeeds(finish(pid));
}
