#include "cli/option_table.h"

#include "cli/option_bench.h"
#include "cli/option_inject.h"
#include "cli/option_regulate.h"
#include "util/clock.h"

#define MOST_SAMPLES 1000000
#define MOST_CALLS (1ULL << 52)
#define OPTIONS_SAVED                                                                              \
	(OPTIONS_EXPERIMENT | OPTIONS_BENCH_RUN | OPTIONS_ROI | OPTIONS_COUNTERS | OPTIONS_STUDY | \
	 OPTIONS_TASK)

/* clang-format off */
const struct option_entry option_entries[] = {
	{ OPT_OUTPUT, OPTIONS_SAVED, "output", "FILE",
	  "result file (bbprof-COMMAND.json); its plot goes beside it" },
	{ OPT_OUTPUT, OPTIONS_PLOT, "output", "FILE",
	  "picture, as .svg, .png or .pdf (the first result's name, as .svg)" },
	{ OPT_OUTPUT, OPTIONS_REPORT, "output", "FILE", "page (the first result's name, as .html)" },
	{ OPT_BY, OPTIONS_GROUP, "by", "page|object|region|thread|function|block",
	  "what a row stands for; the last three are for a result of roi" },
	{ OPT_MODE, OPTIONS_LEGACY, "mode", "keep|drop",
	  "how a profile of the original BBProf was measured: -m c, or -m nc (keep)" },
	{ OPT_VIEW, OPTIONS_PLOT, "view", "both|importance|address", "which panels a profile gets" },
	{ OPT_REGIONS, OPTIONS_PLOT, "regions", "LIST", "draw only the pages in these regions (all)" },
	{ OPT_INPUT, OPTIONS_INPUT, "input", "FILE",
	  "profile to use (bbprof-profile.json, which is measured if it is missing)" },
	{ OPT_REVERSE, OPTIONS_RANK, "reverse", NULL, "cache the least important pages first" },
	{ OPT_INPUT, OPTIONS_RUN, "input", "FILE", "profile to use (bbprof-profile.json)" },
	{ OPT_POOL, OPTIONS_PLACE, "pool", "POOL",
	  "where the top pages go: default, colors:LIST[/TOTAL], node:N, dt:NAME or NAME" },
	{ OPT_TOP, OPTIONS_PLACE, "top", "K|all", "how many pages go there (as many as matter)" },
	{ OPT_REST, OPTIONS_PLACE, "rest", "POOL", "where all other pages go (they stay)" },
	{ OPT_CALL, OPTIONS_RUN, "call", "N", "at which call to place the pages (the profile's)" },
	{ OPT_REGIONS, OPTIONS_RUN, "regions", "LIST", "take the top pages from these regions (all)" },
	{ OPT_CPU, OPTIONS_RUN, "cpu", "N|LIST", "keep the program on these cores" },
	{ OPT_INTERFERE, OPTIONS_MIGRATE, "interfere", "OP:SIZE[xCORES]",
	  "stress other cores (all) with an operation of membench, as in write:420Kx3" },
	{ OPT_INTERFERE_POOL, OPTIONS_MIGRATE, "interfere-pool", "POOL",
	  "move the stressors' pages there (out of the pool's colors)" },
	{ OPT_SWEEP, OPTIONS_MIGRATE, "sweep", NULL, "try ever more pages, up to --top (all)" },
	{ OPT_SWEEP_COLORS, OPTIONS_MIGRATE, "sweep-colors", NULL,
	  "try ever more of the pool's colors, for --top pages (all)" },
	{ OPT_SWEEP_SIZE, OPTIONS_MIGRATE, "sweep-size", NULL,
	  "try ever larger stressors, up to SIZE (twice the cache)" },
	{ OPT_EXCLUSIVE, OPTIONS_POOLS, "exclusive", NULL,
	  "create: take every free frame of the colors from the system" },
	{ OPT_SIZE, OPTIONS_POOLS, "size", "SIZE", "create: take this much instead (16M)" },
	{ OPT_CALL, OPTIONS_EXPERIMENT, "call", "N|N-M|longest",
	  "which call to measure, or which calls together (1, or the profile's)" },
	{ OPT_LIST_CALLS, OPTIONS_PROFILE, "list-calls", NULL,
	  "only run the program, and print how long each call takes" },
	{ OPT_PHASES, OPTIONS_PROFILE, "phases", "LIST",
	  "split each impact among these functions, which FUNCTION calls" },
	{ OPT_EVENTS, OPTIONS_PROFILE, "events", "LIST",
	  "count these perf events too, as in cache-misses,page-faults" },
	{ OPT_RANK_BY, OPTIONS_ORDER, "rank-by", "NAME", "order the pages by an event or a phase (time)" },
	{ OPT_REGIONS, OPTIONS_EXPERIMENT, "regions", "LIST",
	  "of heap,stack,data,text,anon,file,libs,all (all)" },
	{ OPT_SAMPLES, OPTIONS_EXPERIMENT, "samples", "N",
	  "samples per page that may matter, or per point (as many as are needed)" },
	{ OPT_APPEND, OPTIONS_PROFILE, "append", NULL, "add the samples to the existing result file" },
	{ OPT_NO_ALLOCATIONS, OPTIONS_PROFILE, "no-allocations", NULL,
	  "do not follow the allocator, and leave heap pages unnamed" },
	{ OPT_EXHAUSTIVE, OPTIONS_EXPERIMENT, "exhaustive", NULL,
	  "measure every page, or every point of a curve, N times" },
	{ OPT_BACKEND, OPTIONS_EXPERIMENT, "backend", "auto|kernel|evict|move",
	  "how a page loses its cache, or that it is moved" },
	{ OPT_POOL, OPTIONS_PROFILE, "pool", "POOL", "where the move back end puts the page under test" },
	{ OPT_REST, OPTIONS_PROFILE, "rest", "POOL", "and where it puts the others (they stay)" },
	{ OPT_MODE, OPTIONS_EXPERIMENT, "mode", "keep|drop",
	  "cache only the page under test, or all but that page" },
	{ OPT_RESTART, OPTIONS_EXPERIMENT, "restart", "auto|snapshot|exec",
	  "fork the target at the entry for each trial, or start it anew" },
	{ OPT_THEN, OPTIONS_EXPERIMENT, "then", "finish|kill",
	  "let the program end after the call, or kill it (for servers)" },
	{ OPT_SHOW_OUTPUT, OPTIONS_EXPERIMENT, "show-output", NULL,
	  "let the program's output through, once" },
	{ OPT_CPU, OPTIONS_EXPERIMENT, "cpu", "N|LIST",
	  "the target's core; with a list, its threads use them all" },
	{ OPT_EVICTOR_CPU, OPTIONS_EXPERIMENT, "evictor-cpu", "N", "the evictor's core" },
	{ OPT_SEED, OPTIONS_EXPERIMENT | OPTIONS_ROI, "seed", "N", "for the random choices (random)" },
	{ OPT_TIMEOUT, OPTIONS_EXPERIMENT, "timeout", "TIME", "limit for one run of the program (60s)" },
	{ OPT_TIME_LIMIT, OPTIONS_EXPERIMENT, "time-limit", "TIME",
	  "stop measuring after this long, and save what there is" },
	{ OPT_OP, OPTIONS_BENCH, "op", "LIST",
	  "read, write, modify, copy (also with -nt), prefetch-l1|l2|l3, zero, chase" },
	{ OPT_SIZE, OPTIONS_BENCH, "size", "SIZE",
	  "of the buffer, or where a sweep ends (far beyond the caches)" },
	{ OPT_POOL, OPTIONS_BENCH, "pool", "POOL",
	  "default, colors:LIST[/TOTAL], node:N, dt:NAME, NAME or all; may be repeated" },
	{ OPT_PATTERN, OPTIONS_BENCH, "pattern", "sequential|strided|random",
	  "the order of the lines (sequential, and random for a chase)" },
	{ OPT_STRIDE, OPTIONS_BENCH, "stride", "SIZE", "go in such strides; for sustainable, the largest (2M)" },
	{ OPT_CACHE, OPTIONS_BENCH, "cache", "cached|flushed|uncached",
	  "keep lines cached, flush each after its turn, or map them non-cacheable" },
	{ OPT_CPU, OPTIONS_BENCH, "cpu", "LIST", "observe each of these cores in turn (one of each type)" },
	{ OPT_INTERFERE, OPTIONS_BENCH, "interfere", "OP[:SIZE][xCORES]",
	  "what the other cores do (nothing, and in a ladder write)" },
	{ OPT_INTERFERE_POOL, OPTIONS_BENCH, "interfere-pool", "POOL",
	  "where; may be repeated (each --pool)" },
	{ OPT_INTERFERE_PATTERN, OPTIONS_BENCH, "interfere-pattern", "sequential|strided:SIZE|random",
	  "in which order" },
	{ OPT_INTERFERE_CACHE, OPTIONS_BENCH, "interfere-cache", "cached|flushed|uncached",
	  "and how cached" },
	{ OPT_INTERFERE_CPU, OPTIONS_BENCH, "interfere-cpu", "LIST",
	  "the cores that stress, or that join in lockstep (all others)" },
	{ OPT_PACE, OPTIONS_BENCH, "pace", "RATE|sweep",
	  "hold each stressor to this, as in 500MB/s; sweep gives latency against load" },
	{ OPT_ENGINE, OPTIONS_BENCH, "engine", "auto|kernel|user",
	  "the module, with interrupts off, or threads" },
	{ OPT_VECTORS, OPTIONS_BENCH, "vectors", "sse2|avx2|avx512|neon", "the instructions (the widest)" },
	{ OPT_SMALL_PAGES, OPTIONS_BENCH, "small-pages", NULL, "use no huge pages" },
	{ OPT_SLICE, OPTIONS_BENCH, "slice", "TIME", "the length of a sample (1ms)" },
	{ OPT_SAMPLES, OPTIONS_BENCH_RUN, "samples", "N", "slices for each point (30 to 500 ms of them)" },
	{ OPT_EVENTS, OPTIONS_BENCH_RUN, "events", "LIST", "count these perf events on each core" },
	{ OPT_ROI, OPTIONS_COMPILE, "roi", "FUNCTION", "make each call of it a region; may be repeated" },
	{ OPT_ALL, OPTIONS_COMPILE, "all", NULL, "make the whole program a region" },
	{ OPT_THROTTLE, OPTIONS_COMPILE, "throttle", "A:C",
	  "in regions, follow each A loads and stores with C idle instructions" },
	{ OPT_NAIVE, OPTIONS_COMPILE, "naive", NULL, "give each access a counter, as a slow cross-check" },
	{ OPT_BY, OPTIONS_ROI, "by", "region|thread|function|block", "what a row stands for" },
	{ OPT_SAMPLE, OPTIONS_ROI, "sample", "N", "count one call in N of each region (1)" },
	{ OPT_LIVE, OPTIONS_ROI, "live", NULL, "show the bandwidth while the program runs" },
	{ OPT_INTERVAL, OPTIONS_ROI, "interval", "TIME", "the step of the plot (10ms) and of --live (500ms)" },
	{ OPT_MEMBENCH, OPTIONS_ROI, "membench", "FILE",
	  "compare with this memory (bbprof-membench.json, if it is there)" },
	{ OPT_EVENTS, OPTIONS_ROI, "events", "LIST", "count these perf events in each region" },
	{ OPT_EVENTS, OPTIONS_COUNTERS, "events", "LIST", "the events to try (those of caches and buses)" },
	{ OPT_MODEL, OPTIONS_COUNTERS, "model", "NAME|FORMULA", "judge this model too" },
	{ OPT_CPU, OPTIONS_COUNTERS, "cpu", "LIST", "the cores to try (one of each type)" },
	{ OPT_SIZE, OPTIONS_COUNTERS, "size", "SIZE", "of the buffer (far beyond the caches)" },
	{ OPT_SAMPLES, OPTIONS_COUNTERS, "samples", "N", "laps for each operation (3)" },
	{ OPT_MEMBENCH, OPTIONS_COUNTERS, "membench", "FILE",
	  "weigh writes by this result's sustainable rates (a write is one read)" },
	{ OPT_BUDGET, OPTIONS_REGULATE, "budget", "RATE[,RATE...]",
	  "as in 100MB/s, 5M/s (events) or 25% of full speed; a list is by core or by point" },
	{ OPT_GLOBAL, OPTIONS_REGULATE, "global", "RATE",
	  "for all cores together, so that one may use what the others leave" },
	{ OPT_CPU, OPTIONS_REGULATE, "cpu", "LIST", "the cores to regulate, or those of the program or stressors" },
	{ OPT_INTERFERE, OPTIONS_REGULATE, "interfere", "OP[:SIZE][xCORES]",
	  "regulate stressors with an operation of membench" },
	{ OPT_SOURCE, OPTIONS_REGULATOR, "source", "pmu|roi|event:NAME",
	  "hardware counters, the subject's own byte counts, or any perf event" },
	{ OPT_MODEL, OPTIONS_REGULATOR, "model", "NAME|FORMULA",
	  "as in a76-moderate1 or '1/4*bus_access' (the processor's)" },
	{ OPT_POLICY, OPTIONS_REGULATOR, "policy", "auto|memguard|mempol",
	  "by the module's interrupts, or by polling from another core" },
	{ OPT_PERIOD, OPTIONS_REGULATOR, "period", "TIME", "of the refills (1ms, and less with --source roi)" },
	{ OPT_LIMITER, OPTIONS_REGULATOR, "limiter", "bucket|window", "a token bucket, or a sliding window" },
	{ OPT_BURST, OPTIONS_REGULATOR, "burst", "TIME", "the bucket's depth, or the window's length (4ms)" },
	{ OPT_REGULATOR_CPU, OPTIONS_REGULATOR, "regulator-cpu", "N", "the core that polls" },
	{ OPT_NO_PROOF, OPTIONS_REGULATOR, "no-proof", NULL, "do not first show that the source counts" },
	{ OPT_EXPERIMENT, OPTIONS_REGULATE, "experiment", "accuracy|overhead|slowdown|isolation",
	  "go through budgets, or periods; the last two need a program" },
	{ OPT_OP, OPTIONS_REGULATE, "op", "LIST", "for accuracy (read,write,modify)" },
	{ OPT_SAMPLES, OPTIONS_STUDY, "samples", "N", "runs for each point" },
	{ OPT_SHOW_OUTPUT, OPTIONS_STUDY, "show-output", NULL, "let the program's output through in an experiment" },
	{ OPT_TIME_LIMIT, OPTIONS_STUDY, "time-limit", "TIME", "stop after this long, and save what there is" },
	{ OPT_MAX_SLOWDOWN, OPTIONS_INJECT, "max-slowdown", "PERCENT",
	  "search for the highest intensity that keeps this bound (10%)" },
	{ OPT_SWEEP, OPTIONS_INJECT, "sweep", NULL, "measure injection rates from 0.5% to 100%" },
	{ OPT_INTENSITY, OPTIONS_INJECT, "intensity", "LIST", "measure these, as in 0.01, 1% or 1:99 (A:C)" },
	{ OPT_RATE, OPTIONS_INJECT, "rate", "LIST", "calibrate for these and measure them, as in 500MB/s or 20%" },
	{ OPT_STEER, OPTIONS_INJECT, "steer", NULL, "watch each call of one run, and steer to hold the bound" },
	{ OPT_QUANTILE, OPTIONS_INJECT, "quantile", "PERCENT", "the share of the runs that the bound is for (95%)" },
	{ OPT_SAMPLES, OPTIONS_TASK, "samples", "N", "runs for each point (100, and more if they are quick)" },
	{ OPT_CPU, OPTIONS_TASK, "cpu", "N|LIST", "the task's core; with a list, its threads use them all" },
	{ OPT_PHASE, OPTIONS_INJECT, "phase", "SIZE", "without a program, the task is a memory phase of this size (512K)" },
	{ OPT_SIZE, OPTIONS_INJECT, "size", "SIZE", "of the walk that the phases are parts of (64M)" },
	{ OPT_PATTERN, OPTIONS_INJECT, "pattern", "sequential|random", "of that walk" },
	{ OPT_CALL, OPTIONS_TASK, "call", "N|N-M|longest", "which call of FUNCTION is the task (1)" },
	{ OPT_RESTART, OPTIONS_TASK, "restart", "auto|snapshot|exec", "how each run gets back to its entry" },
	{ OPT_THEN, OPTIONS_TASK, "then", "finish|kill", "let the program end afterwards, or kill it" },
	{ OPT_INTERFERE, OPTIONS_INJECT, "interfere", "OP[:SIZE][xCORES]",
	  "what the injectors do, with an operation of membench (read)" },
	{ OPT_INTERFERE_PATTERN, OPTIONS_INJECT, "interfere-pattern", "sequential|random", "in which order" },
	{ OPT_INTERFERE_CPU, OPTIONS_INJECT, "interfere-cpu", "LIST|within|across",
	  "their cores, or those inside or outside the task's cluster (all others)" },
	{ OPT_CONTROL, OPTIONS_INJECT, "control", "voluntary|regulated|both",
	  "idle instructions, a budget for each period, or both to compare them" },
	{ OPT_ACCESSES, OPTIONS_INJECT, "accesses", "A", "lines between two runs of idle instructions (1)" },
	{ OPT_PERIOD, OPTIONS_BUDGETED, "period", "TIME", "of the budget (250us)" },
	{ OPT_SOURCE, OPTIONS_BUDGETED, "source", "pmu|roi|event:NAME", "what counts for the budget" },
	{ OPT_MODEL, OPTIONS_BUDGETED, "model", "NAME|FORMULA", "for --source pmu (the processor's)" },
	{ OPT_REGULATOR_CPU, OPTIONS_BUDGETED, "regulator-cpu", "N", "the core that polls" },
	{ OPT_BEST_EFFORT, OPTIONS_INJECT, "best-effort", "COMMAND", "regulate this shell command in place of injectors" },
	{ OPT_BACKGROUND, OPTIONS_INJECT, "background", "COMMAND",
	  "run this shell command throughout, as an accelerator's traffic" },
	{ OPT_SHOW_OUTPUT, OPTIONS_TASK, "show-output", NULL, "let the output of the program and the commands through" },
	{ OPT_SEED, OPTIONS_TASK, "seed", "N", "for the order of the runs (random)" },
	{ OPT_TIMEOUT, OPTIONS_TASK, "timeout", "TIME", "limit for one run, or for one period under --steer (60s)" },
	{ OPT_TIME_LIMIT, OPTIONS_TASK, "time-limit", "TIME", "stop after this long, and save what there is" },
	{ OPT_NO_PLOT, OPTIONS_SAVED, "no-plot", NULL, "draw no plot" },
	{ OPT_FORMAT, OPTIONS_FORMAT, "format", "table|json|csv", "what goes to standard output" },
	{ OPT_TOP, OPTIONS_ROWS, "top", "K|all", "how many rows the table has" },
	{ OPT_QUIET, OPTIONS_GENERAL, "quiet", NULL, "no progress and no notes; warnings stay" },
	{ OPT_VERBOSE, OPTIONS_GENERAL, "verbose", NULL, "say more about the method" },
	{ OPT_HELP, OPTIONS_GENERAL, "help", NULL, "show this help" },
	{ OPT_VERSION, OPTIONS_GENERAL, "version", NULL, "show the version" },
	{ 0 },
};
/* clang-format on */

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
	if (strcmp(text, "longest") == 0)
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

static const char *set_regions(struct options *options, enum option_id id, const char *text)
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
static bool set_rows(struct options *options, const char *text, bool only_traffic)
{
	bool of_traffic = CHOOSE(options->breakdown, text, breakdown_names);
	bool of_pages = CHOOSE(options->grouping, text, grouping_names) && options->grouping;

	return of_traffic || (of_pages && !only_traffic);
}

const char *option_set_value(struct options *options, const struct option_entry *entry,
			     const char *text)
{
	static const char *const formats[] = { "table", "json", "csv", NULL };
	static const char *const endings[] = { "finish", "kill", NULL };
	const char *const time = "a time, such as 500ms, 30s or 2m";
	struct rig_spec *rig = &options->rig;
	struct target_spec *target = &rig->target;

	if (entry->group == OPTIONS_BENCH)
		return option_bench_set(&options->bench, entry, text);
	if (entry->group == OPTIONS_INJECT)
		return option_inject_set(&options->inject, entry, text);
	if (entry->group & (OPTIONS_REGULATE | OPTIONS_REGULATOR | OPTIONS_BUDGETED) ||
	    entry->id == OPT_MODEL)
		return option_regulate_set(&options->regulate, entry, text);
	switch (entry->id) {
	case OPT_OUTPUT:
		options->output = text;
		return *text ? NULL : "a file name";
	case OPT_INPUT:
		options->input = text;
		return *text ? NULL : "a file name";
	case OPT_FORMAT:
		return CHOOSE(options->format, text, formats) ? NULL : entry->value;
	case OPT_BY:
		return set_rows(options, text, entry->group == OPTIONS_ROI) ? NULL : entry->value;
	case OPT_VIEW:
		return CHOOSE(options->view, text, plot_view_names) ? NULL : entry->value;
	case OPT_TOP:
		options->top = SIZE_MAX;
		return strcmp(text, "all") == 0 || parse_integer(text, 1, SIZE_MAX, &options->top) ?
			       NULL :
			       "a number from 1, or \"all\"";
	case OPT_SAMPLES:
		return parse_integer(text, 1, MOST_SAMPLES, &rig->samples) ?
			       NULL :
			       "a number from 1 to 1000000";
	case OPT_BACKEND:
		rig->backend = text;
		return parse_choice(text, backend_names) >= 0 ? NULL : entry->value;
	case OPT_MODE:
		return CHOOSE(rig->mode, text, mode_names) && rig->mode ? NULL : entry->value;
	case OPT_REGIONS:
		return regions_parse(text, &rig->regions) ?
			       NULL :
			       "a list of heap,stack,data,text,anon,file,libs,all";
	case OPT_SEED:
		return parse_integer(text, 0, (1ULL << 52), &rig->seed) ? NULL :
									  "a number from 0 to 2^52";
	case OPT_TIME_LIMIT:
		return parse_duration(text, &rig->time_limit_ns) ? NULL : time;
	case OPT_TIMEOUT:
		return parse_duration(text, &target->timeout_ns) ? NULL : time;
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
	case OPT_RANK_BY:
		options->order_given = true;
		rig->rank_by = text;
		return *text ? NULL : "\"time\", or the name of an event or a phase";
	case OPT_CPU:
		return parse_cpus(text, target) ? NULL :
						  "the number of a core, or a list such as 2-5";
	case OPT_EVICTOR_CPU:
		return cpus_parse_one(text, &target->helper_cpu) ? NULL : "the number of a core";
	default:
		return (entry->id >= OPT_ROI ? set_regions : set_placement)(options, entry->id,
									    text);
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
