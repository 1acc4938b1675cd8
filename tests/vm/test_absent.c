/* What bbprof says when the module is not loaded. */
#include <sys/stat.h>

#include "e2e/harness.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

TEST(a_missing_module_is_explained)
{
	assert_contains(succeeds(bbprof("doctor")).out, "sudo insmod");
	fails_with(bbprof("profile", "--backend=kernel", target("chase"), "work"), 3, "not loaded");
}

TEST(a_module_for_another_kernel_is_explained)
{
	struct launch copy = { .program = copy_here(built("bbprof"), "bbprof") };
	size_t bytes;
	char *image = read_file(built("module/kprofiler.ko"), &bytes);

	*((char *)memmem(image, bytes, "vermagic=", 9) + 9) = '4';
	assert_int_equal(mkdir("module", 0755), 0);
	write_file("module/kprofiler.ko", image, bytes);
	assert_contains(succeeds(run_with(copy, "doctor")).out, "built for Linux 4.");
}

TEST(yama_is_explained_where_it_forbids_tracing)
{
	const char *scope = "/proc/sys/kernel/yama/ptrace_scope";

	require(!access(scope, W_OK), "yama", "this kernel has no Yama");
	assert_int_equal(chmod(".", 0777), 0);
	write_text(scope, "1");
	succeeds(run_with(PREPARED(become_nobody), "profile", QUICK, "--regions=data",
			  target("chase"), "work"));
	write_text(scope, "2");
	fails_with(run_with(PREPARED(become_nobody), "profile", target("chase"), "work"), 3,
		   "ptrace_scope");
}

TEST(a_locked_down_kernel_is_explained)
{
	require(!access(LOCKDOWN, W_OK), "lockdown", "this kernel cannot be locked down");
	write_text(LOCKDOWN, "integrity");
	assert_contains(succeeds(bbprof("doctor")).out, "locked down");
}
