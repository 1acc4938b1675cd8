#include "platform/cpus.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "platform/capability.h"
#include "util/file.h"
#include "util/parse.h"
#include "util/text.h"

/* Whether the sysfs attribute @name has the same value for two cores. */
static bool same_attribute(int a, int b, const char *name)
{
	AUTO_FREE char *first = file_read("/sys/devices/system/cpu/cpu%d/%s", a, name);
	AUTO_FREE char *second = file_read("/sys/devices/system/cpu/cpu%d/%s", b, name);

	return first && second && strcmp(first, second) == 0;
}

bool cpus_are_siblings(int a, int b)
{
	return same_attribute(a, b, "topology/thread_siblings_list");
}

bool cpus_pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(tid, sizeof(set), &set);
}

struct error *cpus_check_usable(const struct cpus *cpus, int cpu)
{
	if (cpu == CPU_ANY)
		return NULL;
	if (cpu >= CPU_SETSIZE || !cpus_pin(0, cpu))
		return error_new(STATUS_USAGE, "\"lscpu -e\" lists the cores",
				 "core %d is not online, or this process may not use it", cpu);
	sched_setaffinity(0, sizeof(cpus->inherited), &cpus->inherited);
	return NULL;
}

struct error *cpus_check_set(const struct cpus *cpus, const cpu_set_t *set)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		TRY(cpus_check_usable(cpus, CPU_ISSET(cpu, set) ? cpu : CPU_ANY));
	return NULL;
}

struct error *cpus_move_to(int cpu)
{
	return cpus_pin(0, cpu) ? NULL : error_system("cannot move to core %d", cpu);
}

struct error *cpus_too_few(const char *who, size_t wanted, const char *place, size_t count)
{
	return error_new(STATUS_MACHINE,
			 count ? "leave out xCORES, to use all the available cores" :
				 "let bbprof use at least two different cores",
			 "%s need %s %s, and there %s %zu", who,
			 text_count(wanted ?: 1, "core").text, place, count == 1 ? "is" : "are",
			 count);
}

cpu_set_t cpus_read(const char *path)
{
	AUTO_FREE char *list = file_read("%s", path);
	cpu_set_t set;

	if (list)
		list[strcspn(list, "\n")] = '\0';
	if (!list || !cpus_parse(list, &set))
		CPU_ZERO(&set);
	return set;
}

cpu_set_t cpus_online(void)
{
	cpu_set_t set = cpus_read("/sys/devices/system/cpu/online");

	if (!CPU_COUNT(&set))
		sched_getaffinity(0, sizeof(set), &set);
	return set;
}

/* Cores of one type differ in their highest frequency by less than this. */
#define SAME_FREQUENCY_PERCENT 85

/* Keeps the cores whose sysfs attribute @name is at least @percent of the highest in @set. */
static void keep_highest(cpu_set_t *set, const char *name, long percent)
{
	long values[CPU_SETSIZE] = { 0 }, highest = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set))
			values[cpu] =
				file_read_number(0, "/sys/devices/system/cpu/cpu%d/%s", cpu, name);
		highest = MAX(highest, values[cpu]);
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (100 * values[cpu] < percent * highest)
			CPU_CLR(cpu, set);
	}
}

/*
 * Returns the fastest cores of @set. On x86, cpu_capacity is often missing or the same for all
 * cores. Intel's P-cores then show by their PMU, and AMD's dense cores by their frequency.
 */
static cpu_set_t fastest_of(cpu_set_t set)
{
	cpu_set_t p_cores = cpus_read("/sys/devices/cpu_core/cpus");

	CPU_AND(&p_cores, &p_cores, &set);
	if (CPU_COUNT(&p_cores))
		set = p_cores;
	keep_highest(&set, "cpu_capacity", 100);
	keep_highest(&set, "cpufreq/cpuinfo_max_freq", SAME_FREQUENCY_PERCENT);
	return set;
}

/* Ties go to the last core, because interrupts tend to go to the first. */
int cpus_fastest(const cpu_set_t *set)
{
	cpu_set_t fastest = fastest_of(*set);
	cpu_list list AUTO_VEC = cpus_list(&fastest);

	return list.count ? list.at[list.count - 1] : CPU_ANY;
}

/* The highest result of helper_score(). */
#define MAX_HELPER_SCORE 7

/*
 * Rates @cpu as a helper for @target. Not being its SMT sibling matters most, then sharing its L3
 * cache, and then sharing its package.
 */
static int helper_score(int cpu, int target)
{
	return 4 * !cpus_are_siblings(cpu, target) +
	       2 * same_attribute(cpu, target, "cache/index3/shared_cpu_list") +
	       same_attribute(cpu, target, "topology/physical_package_id");
}

/*
 * Returns the fastest of the best usable cores except @other. All are equally good for the target.
 * A helper prefers a core outside cpus->threads, and then goes by helper_score().
 */
static int best_cpu(const struct cpus *cpus, int other, bool as_helper)
{
	cpu_set_t best = { 0 };
	int best_score = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &cpus->inherited) || cpu == other)
			continue;

		int score = as_helper ? helper_score(cpu, other) : 0;

		if (as_helper && !CPU_ISSET(cpu, &cpus->threads))
			score += MAX_HELPER_SCORE + 1;
		if (score > best_score)
			CPU_ZERO(&best);
		if (score >= best_score) {
			CPU_SET(cpu, &best);
			best_score = score;
		}
	}
	return cpus_fastest(&best);
}

struct error *cpus_choose(struct cpus *cpus, int target, int helper)
{
	if (sched_getaffinity(0, sizeof(cpus->inherited), &cpus->inherited))
		return error_system("cannot tell which cores are usable");
	TRY(cpus_check_usable(cpus, target));
	TRY(cpus_check_usable(cpus, helper));
	TRY(cpus_check_set(cpus, &cpus->threads));

	cpus->target = target != CPU_ANY ? target : best_cpu(cpus, helper, false);
	if (helper != CPU_ANY && (cpus->target == helper || cpus->target == CPU_ANY))
		return error_new(STATUS_USAGE, "give --cpu and --evictor-cpu different cores",
				 "the target and the evictor cannot share core %d", helper);
	cpus->helper = helper != CPU_ANY ? helper : best_cpu(cpus, cpus->target, true);
	return NULL;
}

int cpus_others(const struct cpus *cpus, int others[CPU_SETSIZE])
{
	int scores[CPU_SETSIZE], count = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool usable = CPU_ISSET(cpu, &cpus->inherited) || cpu == cpus->helper;

		scores[cpu] = usable && cpu != cpus->target ? helper_score(cpu, cpus->target) : -1;
	}
	for (int score = MAX_HELPER_SCORE; score >= 0; score--) {
		cpu_set_t left = { 0 };

		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
			if (scores[cpu] == score)
				CPU_SET(cpu, &left);
		}
		while (CPU_COUNT(&left)) {
			cpu_set_t fastest = fastest_of(left);
			cpu_list list AUTO_VEC = cpus_list(&fastest);

			vec_each(cpu, &list)
				others[count++] = *cpu;
			CPU_XOR(&left, &left, &fastest);
		}
	}
	return count;
}

struct error *cpus_start_thread(pthread_t *thread, int cpu, void *(*work)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t all, old_mask;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old_mask);

	int number = pthread_create(thread, &attributes, work, context);

	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	pthread_attr_destroy(&attributes);
	errno = number;
	if (number)
		return error_system("cannot start a thread on core %d", cpu);
	pthread_setschedparam(*thread, SCHED_OTHER, &(struct sched_param){ 0 });
	return NULL;
}

cpu_list cpus_list(const cpu_set_t *set)
{
	cpu_list list = { 0 };

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set))
			vec_push(&list, cpu);
	}
	return list;
}

bool cpus_parse_one(const char *text, int *cpu)
{
	uint64_t number;
	bool valid = parse_integer(text, 0, INT32_MAX, &number);

	*cpu = valid ? (int)number : CPU_ANY;
	return valid;
}

bool cpus_parse(const char *text, cpu_set_t *set)
{
	uint64_t words[CPU_SETSIZE / 64] = { 0 };
	bool valid = parse_list(text, CPU_SETSIZE, words);

	CPU_ZERO(set);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (words[cpu / 64] >> cpu % 64 & 1)
			CPU_SET(cpu, set);
	}
	return valid;
}

bool cpus_make_realtime(pthread_t thread, int priority)
{
	capability_raise(CAP_SYS_NICE);
	return !pthread_setschedparam(thread, SCHED_FIFO | SCHED_RESET_ON_FORK,
				      &(struct sched_param){ priority });
}
