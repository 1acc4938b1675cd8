#include "commands/doctor/checks.h"

#include "arch/flush_check.h"
#include "backend/evict.h"
#include "backend/uncached_probe.h"
#include "instrument/toolchain.h"
#include "memmap/maps.h"
#include "platform/module_client.h"
#include "platform/pmu_libpfm.h"
#include "pool/pool_ioctl.h"
#include "regulator/event_counter.h"
#include "result/result.h"
#include "symbols/demangle.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

const char *const verdict_names[] = { "ok", "warn", "fail", NULL };

PRINTF_LIKE(5)
static void add_check(check_list *checks, const char *name, enum verdict verdict, const char *hint,
		      const char *format, ...)
{
	vec_push(checks, name, verdict, XASPRINTF_ARGS(format),
		 verdict != VERDICT_OK && hint ? xstrdup(hint) : NULL);
}

/* Returns true if @error is NULL. Otherwise adds it as a check with @verdict, and frees it. */
static bool succeeded(check_list *checks, const char *name, enum verdict verdict,
		      struct error *error)
{
	if (!error)
		return true;
	add_check(checks, name, verdict, error->hint, "%s", error->message);
	error_free(error);
	return false;
}

static void check_machine(check_list *checks)
{
	CLEANUP(machine_record_deinit) struct machine_record machine;
	char *rest;

	machine_record_init(&machine, time_counter_calibrate().resolution_ns);
	add_check(checks, "machine", machine.emulated ? VERDICT_WARN : VERDICT_OK,
		  "measure on real hardware: an emulator has no caches", "%s, %s, %lld KiB pages%s",
		  machine.cpu, machine.arch, (long long)machine.page_bytes >> 10,
		  machine.emulated ? ", emulated" : "");

	long major = strtol(machine.kernel, &rest, 10);
	long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;

	add_check(checks, "kernel", major * 1000 + minor >= 5004 ? VERDICT_OK : VERDICT_FAIL,
		  "bbprof needs Linux 5.4 or later", "Linux %s", machine.kernel);
	add_check(checks, "clock", machine.clock_resolution_ns <= 1000 ? VERDICT_OK : VERDICT_WARN,
		  "profile only calls that take milliseconds", "%s, in steps of %s", machine.clock,
		  text_duration(machine.clock_resolution_ns).text);
}

/* Tests ptrace by starting a traced shell, which is killed before its first instruction. */
static struct error *try_tracing(const struct startup_env *startup,
				 const struct scheduling *scheduling)
{
	CLEANUP(program_deinit) struct program program;
	CLEANUP(tracee_deinit) struct tracee tracee = { 0 };
	CLEANUP(maps_deinit) struct maps maps = { 0 };

	TRY(program_init(&program, "/bin/sh", (char *[]){ NULL }, startup));
	TRY(launch_traced(&program, LAYOUT_FIXED_SMALL_PAGES, TRACEE_OWNED, scheduling,
			  (int[]){ 0, 1, 2 }, clock_now_ns() + 10 * NS_PER_S, &tracee));
	return maps_read(&maps, tracee.pid, MAPS_DETAILS);
}

/* Checks that the module can move pages into its pools. An obstacle's hint names its patch. */
static void check_migration(check_list *checks, int fd)
{
	module_pool_list pools AUTO_VEC = { 0 };
	struct kprofiler_pool any;
	struct colors all;
	struct error *error = colors_parse("0/1", &all)					      ?:
				      module_pools_create(fd, NULL, &all, 1, &any)	      ?:
				      module_pools_check_obstacle(&any, "the module's pools") ?:
				      module_pools_read(fd, &pools);

	vec_each(pool, &pools) {
		if (!error && pool->obstacle == KPROFILER_OBSTACLE_NO_TAKE_BACK)
			error = module_pools_check_obstacle(pool, pool->name);
	}
	if (succeeded(checks, "migration", VERDICT_WARN, error))
		add_check(checks, "migration", VERDICT_OK, NULL,
			  "the module can move pages into its pools");
}

/* Checks the kernel module, and returns whether the kernel back end works. */
static bool check_module(check_list *checks, const struct cpus *cpus)
{
	AUTO_CLOSE int fd = -1;
	struct probe probe;

	if (!succeeded(checks, "module", VERDICT_WARN, module_open(&fd)))
		return false;

	bool works = succeeded(checks, "module", VERDICT_WARN,
			       probe_uncached(fd, cpus, &probe) ?: probe_check_effect(&probe));

	if (works)
		add_check(
			checks, "module", VERDICT_OK, NULL,
			"kprofiler is loaded, and loads take %.1f times as long on a non-cacheable "
			"page",
			probe.penalty);
	if (works && succeeded(checks, "atomics", VERDICT_WARN, probe_check_atomics(&probe)))
		add_check(checks, "atomics", VERDICT_OK, NULL,
			  "atomic accesses to non-cacheable memory work");
	check_migration(checks, fd);
	return works;
}

static void check_eviction(check_list *checks, const struct cpus *cpus, bool has_module)
{
	double penalty = cache_flush_penalty();

	if (succeeded(checks, "cores", has_module ? VERDICT_WARN : VERDICT_FAIL,
		      evict_check_cores(cpus)))
		add_check(checks, "cores",
			  cpus_are_siblings(cpus->target, cpus->helper) ? VERDICT_WARN : VERDICT_OK,
			  "these are hardware threads of one core and slow each other down; let "
			  "bbprof use a second core",
			  "the target on core %d, the evictor on core %d", cpus->target,
			  cpus->helper);
	add_check(checks, "eviction", penalty >= CACHE_MIN_PENALTY ? VERDICT_OK : VERDICT_WARN,
		  "flushing has no clear effect here, so the evict back end will find nothing",
		  "loads take %.1f times as long after %s", penalty,
		  arch_flush_name(arch_flush_method()));
}

/* Checks the sources of timing noise: scheduling priority, system load and CPU frequency. */
static void check_noise(check_list *checks, const struct scheduling *scheduling)
{
	AUTO_FREE char *load = file_read("/proc/loadavg");
	AUTO_FREE char *governor = file_read(
		"/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", scheduling->cpus.target);
	double busy = load ? strtod(load, NULL) : 0;

	add_check(
		checks, "priority", scheduling->target_priority ? VERDICT_OK : VERDICT_WARN,
		"for less noise on a busy machine: sudo setcap cap_sys_nice+p on bbprof, or raise "
		"ulimit -r; it also needs a second core",
		"SCHED_FIFO is %s", scheduling->target_priority ? "allowed" : "not allowed");
	add_check(checks, "load",
		  busy < CPU_COUNT(&scheduling->cpus.inherited) - 1.5 || busy < 0.5 ? VERDICT_OK :
										      VERDICT_WARN,
		  "stop other work before you measure", "%.2f over the last minute", busy);
	if (!governor)
		return;
	governor[strcspn(governor, "\n")] = '\0';
	add_check(checks, "frequency",
		  strcmp(governor, "performance") == 0 ? VERDICT_OK : VERDICT_WARN,
		  "for steadier times: sudo cpupower frequency-set -g performance",
		  "the %s governor", governor);
}

/* Reports whether bbprof was built with the optional library @name, which provides @feature. */
static void check_library(check_list *checks, const char *name, bool built, const char *feature)
{
	AUTO_FREE char *hint = xasprintf("install %s-dev, and build bbprof again", name);

	add_check(checks, name, built ? VERDICT_OK : VERDICT_WARN, hint, "%s %s",
		  built ? "built in; provides" : "left out; needed for", feature);
}

static void check_toolchain(check_list *checks)
{
	CLEANUP(toolchain_deinit) struct toolchain toolchain = { 0 };

	if (succeeded(checks, "roi", VERDICT_WARN, toolchain_init(&toolchain)))
		add_check(checks, "roi", VERDICT_OK, NULL, "\"bbprof cc\" compiles with %s",
			  toolchain.clang);
}

static struct error *try_model(int cpu, struct model *model)
{
	CLEANUP(event_counter_deinit) struct event_counter counter = { 0 };

	TRY(model_of_core(cpu, false, model));
	return event_counter_add(&counter, model, EVENT_COUNTER_SELF, cpu);
}

static void check_counters(check_list *checks, const cpu_set_t *usable)
{
	cpu_set_t types = cores_one_of_each_type(usable);
	cpu_list cpus AUTO_VEC = cpus_list(&types);
	AUTO_FREE char *names = NULL;

	vec_each(cpu, &cpus) {
		struct model model = { 0 };

		if (!succeeded(checks, "counters", VERDICT_WARN, try_model(*cpu, &model)))
			return;

		if (!names || !strstr(names, model.name)) {
			AUTO_FREE char *before = names;

			names = xasprintf("%s%s%s", before ?: "", before ? " and " : "",
					  model.name);
		}
	}
	add_check(checks, "counters", VERDICT_OK, NULL, "\"bbprof regulate\" uses the model%s %s",
		  strchr(names ?: "", ' ') ? "s" : "", names);
}

void doctor_run_checks(const struct startup_env *startup, check_list *checks)
{
	CLEANUP(scheduling_deinit) struct scheduling scheduling = { 0 };
	AUTO_FREE char *gnuplot = file_find_program("gnuplot");
	bool can_disable_aslr = spawn_can_disable_aslr();

	check_machine(checks);
	if (succeeded(checks, "cores", VERDICT_FAIL,
		      scheduling_init(&scheduling, CPU_ANY, CPU_ANY))) {
		if (succeeded(checks, "ptrace", VERDICT_FAIL, try_tracing(startup, &scheduling)))
			add_check(checks, "ptrace", VERDICT_OK, NULL, "programs can be traced");
		check_eviction(checks, &scheduling.cpus, check_module(checks, &scheduling.cpus));
		check_noise(checks, &scheduling);
		check_counters(checks, &scheduling.cpus.inherited);
	}
	add_check(
		checks, "aslr", can_disable_aslr ? VERDICT_OK : VERDICT_WARN,
		"stack offsets will be approximate; allow personality() in the container's seccomp "
		"profile",
		"address randomization %s be turned off for the target",
		can_disable_aslr ? "can" : "cannot");
	add_check(checks, "gnuplot", gnuplot ? VERDICT_OK : VERDICT_WARN,
		  "install gnuplot for plots, or copy results to a machine that has it", "%s",
		  gnuplot ?: "not found");
	check_library(checks, "libdw", debug_is_built,
		      "debug files and the names of heap and stack pages");
	check_library(checks, "libiberty", demangle_is_built, "readable C++ and Rust names");
	check_library(checks, "libpfm4", libpfm_is_built, "each processor's own event names");
	check_toolchain(checks);
}

void check_list_deinit(check_list *checks)
{
	vec_each(check, checks) {
		free(check->detail);
		free(check->hint);
	}
	vec_free(checks);
}
