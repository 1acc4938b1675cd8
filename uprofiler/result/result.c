#include "result/result.h"

#include <math.h>
#include <sys/utsname.h>
#include <time.h>

#include "arch/arch.h"
#include "arch/flush_check.h"
#include "platform/cgroup_limits.h"
#include "util/file.h"

#define RECORD struct target_record
const struct field target_schema[] = {
	FIELD("program", program, TEXT_OR_NULL),
	FIELD("function", function, TEXT_OR_NULL, .omitted_if_empty = true),
	FIELD("args", args, WORDS),
	{ 0 },
};
#undef RECORD

#define RECORD struct machine_record
const struct field machine_schema[] = {
	OPTIONAL("cpu", cpu, TEXT, 0),
	OPTIONAL("arch", arch, TEXT, 0),
	OPTIONAL("kernel", kernel, TEXT, 0),
	OPTIONAL("page_bytes", page_bytes, COUNT, 4096),
	OPTIONAL("emulated", emulated, BOOL, false),
	OPTIONAL("clock", clock, TEXT_OR_NULL, 0),
	OPTIONAL("clock_resolution_ns", clock_resolution_ns, REAL, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct warning
const struct field warning_schema[] = {
	FIELD("code", code, TEXT, .default_text = ""),
	REQUIRED("message", message, TEXT),
	FIELD("hint", hint, TEXT, .default_text = ""),
	{ 0 },
};
#undef RECORD

bool result_has_target(const void *result)
{
	return ((const struct result *)result)->target.program;
}

void result_deinit(void *result)
{
	struct result *head = result;
	const struct result_kind *kind = head->kind;

	schema_deinit(kind->schema, result);
	memset(result, 0, kind->bytes);
	head->kind = kind;
}

void result_free(struct result **result)
{
	if (*result)
		result_deinit(*result);
	free(*result);
	*result = NULL;
}

struct error *result_wrong_kind(const char *path, const char *found,
				const struct result_kind *wanted)
{
	return error_hint(error_new(STATUS_USAGE, NULL, "%s is a result of %s, not of %s", path,
				    found, wanted->name),
			  "name a file that \"bbprof %s\" wrote", wanted->name);
}

struct error *result_check_kind(const struct result *result, const struct result_kind *kind,
				const char *path)
{
	return result->kind == kind ? NULL : result_wrong_kind(path, result->kind->name, kind);
}

void machine_record_init(struct machine_record *machine, double clock_resolution_ns)
{
	AUTO_FREE char *cpuinfo = file_read("/proc/cpuinfo");
	AUTO_FREE char *cpu = arch_cpu_name(cpuinfo);
	struct utsname system = { 0 };

	uname(&system);
	*machine = (struct machine_record){
		.cpu = text_utf8(cpu),
		.arch = xstrdup(ARCH_NAME),
		.kernel = text_utf8(system.release),
		.page_bytes = (int64_t)page_bytes(),
		.emulated = cache_is_emulated(),
		.clock = xstrdup(ARCH_COUNTER_NAME),
		.clock_resolution_ns = clock_resolution_ns,
	};
}

void machine_record_init_monotonic(struct machine_record *machine)
{
	struct timespec resolution = { 0 };

	clock_getres(CLOCK_MONOTONIC, &resolution);
	machine_record_init(machine, (double)resolution.tv_nsec);
	free(machine->clock);
	machine->clock = xstrdup("CLOCK_MONOTONIC");
}

void result_warn_of_quota(warning_list *warnings)
{
	double cores = cgroup_throttling_quota(CGROUP_SELF);

	if (isfinite(cores))
		warning_add(warnings, "cpu_quota",
			    "remove the quota (cpu.max, or Docker's --cpus), and limit the cores "
			    "with a cpuset",
			    "the control group has been throttled to its quota of %.2g cores, "
			    "which distorts times and rates",
			    cores);
}

void machine_record_warn(const struct machine_record *machine, warning_list *warnings)
{
	if (machine->emulated)
		warning_add(
			warnings, "emulated", "measure on real hardware",
			"this machine is emulated and has no caches, so its times mean nothing");
	result_warn_of_quota(warnings);
}

void machine_record_deinit(struct machine_record *machine)
{
	schema_deinit(machine_schema, machine);
}
