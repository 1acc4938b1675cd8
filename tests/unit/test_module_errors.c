#include <errno.h>

#include "backend/uncached_probe.h"
#include "platform/module_client.h"
#include "support.h"

TEST(a_module_of_another_version_is_refused)
{
	assert_ok(module_check_info(&(struct kprofiler_info){ .version = KPROFILER_VERSION }));
	assert_error(module_check_info(&(struct kprofiler_info){ .version = 77 }), STATUS_MACHINE,
		     "version 77");
}

TEST(a_refusal_names_the_range_and_the_reason)
{
	const char *reasons[] = { NULL,	    "unaligned", "overlaps", "not mapped", "changed",
				  "shared", "device",	 "hugetlb",  "already",	   "refused" };
	struct kprofiler_range ranges[] = { { .start = 0x1000 }, { .start = 0x7000 } };

	for (size_t refusal = 1; refusal < ARRAY_SIZE(reasons); refusal++) {
		struct kprofiler_request request = { .ranges = (uintptr_t)ranges,
						     .refusal = refusal,
						     .refused_range = 1 };

		assert_error(module_explain(&request, EINVAL), STATUS_FAILED, reasons[refusal]);
		assert_error(module_explain(&request, EINVAL), STATUS_FAILED, "0x7000");
	}
}

TEST(every_errno_has_a_cause_and_a_remedy)
{
	const struct kprofiler_request request = { 0 };

	assert_error(module_explain(&request, EPROTO), STATUS_MACHINE, "rmmod");
	assert_error(module_explain(&request, EPERM), STATUS_MACHINE, "CAP_SYS_ADMIN");
	assert_error(module_explain(&request, E2BIG), STATUS_MACHINE, "--regions");
	assert_error(module_explain(&request, ESRCH), STATUS_FAILED, "ended");
	assert_error(module_explain(&request, ENOMEM), STATUS_FAILED, "memory");
}

TEST(atomics_that_do_not_simply_work_are_a_hazard)
{
	assert_ok(probe_check_atomics(&(struct probe){ .atomics = ATOMICS_WORK }));
	assert_error(probe_check_atomics(&(struct probe){ .atomics = ATOMICS_FAULT }),
		     STATUS_MACHINE, "crash the kernel");
	assert_error(probe_check_atomics(&(struct probe){ .atomics = ATOMICS_NEVER_SUCCEED }),
		     STATUS_MACHINE, "hangs");
	assert_true(probe_traps_bus_locks("fpu bus_lock_detect", "split_lock_detect=fatal"));
	assert_false(probe_traps_bus_locks("fpu bus_lock_detect", "ro split_lock_detect=off"));
	assert_false(probe_traps_bus_locks("fpu split_lock_detect", "ro"));
}
