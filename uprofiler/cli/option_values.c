/* Reads the value of an option into its place. */
#include <sys/param.h>

#include "cli/option_table.h"
#include "commands/inject/options.h"
#include "commands/membench/options.h"
#include "regulator/options.h"
#include "util/clock.h"

#define MOST_SAMPLES 1000000
#define TIME_HELP "a time, such as 500ms, 30s or 2m"
#define MOST_CALLS (1ULL << 52)

/* The function runs on the lowest core of a list. */
static bool parse_cpus(const char *text, struct target_spec *target)
{
	CPU_ZERO(&target->thread_cpus);
	if (cpus_parse_one(text, &target->cpu))
		return true;
	if (!cpus_parse(text, &target->thread_cpus))
		return false;
	for (int cpu = CPU_SETSIZE; cpu--;)
		target->cpu = CPU_ISSET(cpu, &target->thread_cpus) ? cpu : target->cpu;
	if (CPU_COUNT(&target->thread_cpus) == 1)
		CPU_ZERO(&target->thread_cpus);
	return true;
}

static bool parse_calls(const char *text, struct target_spec *target)
{
	const char *dash = strchrnul(text, '-');
	AUTO_FREE char *first = xasprintf("%.*s", (int)(dash - text), text);
	uint64_t last;

	target->call = CALL_LONGEST;
	target->more_calls = 0;
	if (strcasecmp(text, "longest") == 0)
		return true;
	if (!parse_integer(first, 1, MOST_CALLS, &target->call) ||
	    !parse_integer(*dash ? dash + 1 : first, target->call, MOST_CALLS, &last))
		return false;
	target->more_calls = last - target->call;
	return true;
}

static bool is_list_of_names(const char *text)
{
	bool valid = true;

	for (char *name; (name = parse_next_name(&text)); free(name)) {
		const char *rest = text;

		valid &= *name != '\0';
		for (char *other; (other = parse_next_name(&rest)); free(other))
			valid &= strcmp(name, other) != 0;
	}
	return valid;
}

static const char *set_placement(struct options *options, enum option_id id, const char *text)
{
	const char *const pool = "default, colors:LIST[/TOTAL], node:N, dt:NAME or a pool's name";
	struct rig_spec *rig = &options->rig;

	switch (id) {
	case OPT_POOL:
		rig->pool = text;
		return *text ? NULL : pool;
	case OPT_REST:
		rig->rest = text;
		return *text ? NULL : pool;
	case OPT_INTERFERE_POOL:
		options->migrate.interfere_pool = text;
		return *text ? NULL : pool;
	case OPT_INTERFERE:
		options->migrate.interfere = true;
		return stress_parse(text, &options->migrate.stress) ? NULL : STRESS_HELP;
	case OPT_SIZE:
		return parse_size(text, &options->size_bytes) ? NULL :
								"a size, such as 420K or 64M";
	default:
		return NULL;
	}
}

static const char *set_roi(struct options *options, enum option_id id, const char *text)
{
	struct watch_spec *watch = &options->watch;

	switch (id) {
	case OPT_ROI:
		vec_push(&options->compile.functions, text);
		return *text && *text != '-' && !strchr(text, '\n') ? NULL : "a function's name";
	case OPT_THROTTLE:
		return bbprof_throttle_parse(text, &options->compile.throttle) &&
				       options->compile.throttle.accesses ?
			       NULL :
			       "A:C, with A from 1 to 1024 and C up to 100000000, as in 1:100";
	case OPT_SAMPLE:
		return parse_integer(text, 1, UINT32_MAX, &watch->period) ?
			       NULL :
			       "a number from 1, such as 100 for 1% of the calls";
	case OPT_INTERVAL:
		return parse_duration(text, &watch->interval_ns) &&
				       watch->interval_ns >= 100 * NS_PER_US ?
			       NULL :
			       "a time from 100us, such as 50ms";
	default:
		watch->membench = text;
		return *text ? NULL : "a file name";
	}
}

/* "region" is a word of both profiles and traffic. */
static bool set_rows(struct options *options, const char *text, unsigned int group)
{
	bool of_traffic = CHOOSE(options->breakdown, text, breakdown_names);
	bool of_pages = CHOOSE(options->grouping, text, grouping_names) && options->grouping;

	return (of_traffic && group != OPTIONS_DIFF) || (of_pages && group != OPTIONS_ROI);
}

static const char *set_target(struct options *options, const struct option_entry *entry,
			      const char *text)
{
	static const char *const endings[] = { "finish", "kill", NULL };
	struct target_spec *target = &options->rig.target;

	switch (entry->id) {
	case OPT_TIMEOUT:
		target->timeout_given = true;
		return parse_duration(text, &target->timeout_ns) ? NULL : TIME_HELP;
	case OPT_RESTART:
		return CHOOSE(target->restart, text, restart_names) ? NULL : entry->value;
	case OPT_THEN:
		return CHOOSE(target->then_kill, text, endings) ? NULL : entry->value;
	case OPT_CALL:
		options->call_given = true;
		return parse_calls(text, target) ?
			       NULL :
			       "a number from 1, a range such as 10-50, or \"longest\"";
	case OPT_EVENTS:
	case OPT_PHASES:
		*(entry->id == OPT_EVENTS ? &target->events : &target->phases) = text;
		return is_list_of_names(text) ? NULL : "different names, with commas between them";
	case OPT_CPU:
		return parse_cpus(text, target) ? NULL :
						  "the number of a core, or a list such as 2-5";
	case OPT_EVICTOR_CPU:
		return cpus_parse_one(text, &target->helper_cpu) ? NULL : "the number of a core";
	default:
		return set_placement(options, entry->id, text);
	}
}

const char *option_set_value(struct options *options, const struct option_entry *entry,
			     const char *text)
{
	static const char *const formats[] = { "table", "json", "csv", NULL };
	struct rig_spec *rig = &options->rig;

	if (entry->group == OPTIONS_BENCH)
		return option_bench_set(&options->bench, entry, text);
	if (entry->group == OPTIONS_INJECT)
		return option_inject_set(&options->inject, entry, text);
	if (entry->group & (OPTIONS_REGULATE | OPTIONS_REGULATOR | OPTIONS_BUDGETED) ||
	    entry->id == OPT_MODEL)
		return option_regulate_set(&options->regulate, entry, text);
	switch (entry->id) {
	case OPT_OUTPUT:
		options->output = strcmp(text, "-") == 0 ? "/dev/stdout" : text;
		return *text ? NULL : "a file name";
	case OPT_INPUT:
		options->input = text;
		return *text ? NULL : "a file name";
	case OPT_FORMAT:
		return CHOOSE(options->format, text, formats) ? NULL : entry->value;
	case OPT_BY:
		return set_rows(options, text, entry->group) ? NULL : entry->value;
	case OPT_VIEW:
		return CHOOSE(options->view, text, plot_view_names) ? NULL : entry->value;
	case OPT_TOP:
		options->top = SIZE_MAX;
		return strcasecmp(text, "all") == 0 ||
				       parse_integer(text, 1, SIZE_MAX, &options->top) ?
			       NULL :
			       "a number from 1, or \"all\"";
	case OPT_SAMPLES:
		return parse_integer(text, 1, MOST_SAMPLES, &rig->samples) ?
			       NULL :
			       "a number from 1 to 1000000";
	case OPT_BACKEND:
		rig->backend = backend_names[MAX(parse_choice(text, backend_names), 0)];
		return parse_choice(text, backend_names) >= 0 ? NULL : entry->value;
	case OPT_MODE:
		if (!CHOOSE(rig->mode, text, mode_names) || !rig->mode)
			return entry->value;
		options->legacy_mode = mode_names[rig->mode];
		return NULL;
	case OPT_REGIONS:
		return regions_parse(text, &rig->regions) ?
			       NULL :
			       "a list of heap,stack,data,text,anon,file,libs,all";
	case OPT_SEED:
		return parse_integer(text, 0, (1ULL << 52), &rig->seed) ? NULL :
									  "a number from 0 to 2^52";
	case OPT_TIME_LIMIT:
		return parse_duration(text, &rig->time_limit_ns) ? NULL : TIME_HELP;
	case OPT_RANK_BY:
		options->order_given = true;
		rig->rank_by = text;
		return *text ? NULL : "\"time\", or the name of an event or a phase";
	case OPT_ROI:
	case OPT_THROTTLE:
	case OPT_SAMPLE:
	case OPT_INTERVAL:
	case OPT_MEMBENCH:
		return set_roi(options, entry->id, text);
	default:
		return set_target(options, entry, text);
	}
}

void option_set_flag(struct options *options, enum option_id id)
{
	if (id >= OPT_SWEEP && id <= OPT_SWEEP_SIZE) {
		options->migrate.sweep = SWEEP_PAGES + (id - OPT_SWEEP);
		options->sweeps |= 1U << options->migrate.sweep;
	}
	options->exclusive |= id == OPT_EXCLUSIVE;
	options->bench.small_pages |= id == OPT_SMALL_PAGES;
	options->compile.all |= id == OPT_ALL;
	options->compile.naive |= id == OPT_NAIVE;
	options->watch.live |= id == OPT_LIVE;
	options->regulate.no_proof |= id == OPT_NO_PROOF;
	options->inject.sweeps |= id == OPT_SWEEP;
	options->inject.steers |= id == OPT_STEER;
	options->help |= id == OPT_HELP;
	options->version |= id == OPT_VERSION;
	options->quiet |= id == OPT_QUIET;
	options->verbose |= id == OPT_VERBOSE;
	options->no_plot |= id == OPT_NO_PLOT;
	options->no_allocations |= id == OPT_NO_ALLOCATIONS;
	options->list_calls |= id == OPT_LIST_CALLS;
	options->append |= id == OPT_APPEND;
	options->reverse |= id == OPT_REVERSE;
	options->rig.exhaustive |= id == OPT_EXHAUSTIVE;
	options->rig.target.show_output |= id == OPT_SHOW_OUTPUT;
}
