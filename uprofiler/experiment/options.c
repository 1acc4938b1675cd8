#include "experiment/options.h"

#include "memmap/region.h"

/* Limits call numbers to what a JSON number can hold exactly. */
#define MAX_CALLS (1ULL << 52)

/* Parses a core or a list of cores. With a list, the function runs on the lowest core. */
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
	if (!parse_integer(first, 1, MAX_CALLS, &target->call) ||
	    !parse_integer(*dash ? dash + 1 : first, target->call, MAX_CALLS, &last))
		return false;
	target->more_calls = last - target->call;
	return true;
}

const char *option_target_cpus(void *member, const char *text)
{
	return parse_cpus(text, member) ? NULL : "the number of a core, or a list such as 2-5";
}

const char *option_calls(void *member, const char *text)
{
	struct target_spec *target = member;

	target->call_given = true;
	return parse_calls(text, target) ? NULL :
					   "a number from 1, a range such as 10-50, or \"longest\"";
}

const char *option_timeout(void *member, const char *text)
{
	struct target_spec *target = member;

	target->timeout_given = true;
	return option_time(&target->timeout_ns, text);
}

const char *option_restart(void *member, const char *text)
{
	const struct restart_ops **ops = member;

	*ops = restart_find(text);
	return *ops || strcasecmp(text, "auto") == 0 ? NULL : RESTART_CHOICES;
}

static const char *option_backend(void *member, const char *text)
{
	const struct backend_ops **ops = member;

	*ops = backend_find(text);
	return *ops || strcasecmp(text, "auto") == 0 ? NULL : BACKEND_CHOICES;
}

const char *option_regions(void *member, const char *text)
{
	return regions_parse(text, member) ? NULL :
					     "a list of heap,stack,data,text,anon,file,libs,all";
}

const char *option_pool(void *member, const char *text)
{
	return option_text(member, text) ? "a pool; \"bbprof pools\" lists them" : NULL;
}

#define OPTIONS struct experiment_options
const struct cli_option experiment_options[] = {
	OPTION("call", "N|N-M|longest", spec.target, option_calls,
	       "which call to measure, or which calls together (1, or the profile's)"),
	OPTION("regions", "LIST", spec.regions, option_regions,
	       "which regions to measure: heap,stack,data,text,anon,file,libs,all (all)"),
	OPTION("samples", "N", spec.samples, option_samples,
	       "samples per page that may matter, or per point (as many as are needed)",
	       .letter = 'n'),
	FLAG("exhaustive", spec.exhaustive,
	     "measure every page, or every point of a curve, N times"),
	OPTION("backend", BACKEND_CHOICES, spec.backend, option_backend,
	       "how to take the cache from a page: throughout the call, or with cold once before "
	       "it; move puts it in a pool instead"),
	CHOICE("mode", "keep|drop", spec.mode, mode_names,
	       "cache only the page under test, or all but that page (drop, and keep under "
	       "--backend kernel)"),
	OPTION("restart", RESTART_CHOICES, spec.target.restart, option_restart,
	       "fork the target for each trial; with exec, start it anew and repeat its effects; "
	       "with live, make each real call a trial"),
	OPTION("then", "finish|kill", spec.target.then_kill, option_then,
	       "let the program end after the call, or kill it (for servers)"),
	FLAG("show-output", spec.target.show_output,
	     "show the program's output, from one run only"),
	OPTION("cpu", "N|LIST", spec.target, option_target_cpus,
	       "the target's core; with a list, its threads use them all"),
	OPTION("evictor-cpu", "N", spec.target.helper_cpu, option_cpu,
	       "the core on which the evict back end flushes pages"),
	OPTION("seed", "N", cli.seed, option_seed, "seed for the random choices (random)"),
	OPTION("timeout", "TIME", spec.target, option_timeout,
	       "limit for one run of the program (60s, and none for the end of its real run)"),
	OPTION("time-limit", "TIME", spec.time_limit_ns, option_time,
	       "stop measuring after this long, and save what there is"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};

const struct cli_option live_options[] = {
	OPTION("pid", "PID", spec.target.pid, option_pid,
	       "attach to this running process, and make live trials", .letter = 'p'),
	OPTION("max-pause", "TIME", spec.target.max_pause_ns, option_time,
	       "in a live trial, take only as many pages as can be flushed in this time (1ms with "
	       "-p)"),
	{ 0 },
};

const struct cli_option input_options[] = {
	OPTION("input", "FILE", input, option_file,
	       "profile to use (bbprof-profile.json, which is measured if it is missing)",
	       .letter = 'i'),
	{ 0 },
};

const struct cli_option top_page_options[] = {
	OPTION("top", "K|all", top, option_top, "how many pages go there (as many as matter)"),
	OPTION("rest", "POOL", spec.rest, option_pool, "where all other pages go (they stay)"),
	{ 0 },
};

const struct cli_option placement_options[] = {
	OPTION("pool", "POOL", spec.pool, option_pool,
	       "where the top pages go; one of" POOL_SYNTAX),
	OPTION_GROUP(top_page_options, cli),
	{ 0 },
};
#undef OPTIONS

void target_spec_complete(struct target_spec *target, const struct cli *cli)
{
	if (target->pid && cli->operands.count) {
		target->function = cli->operands.at[0];
	} else if (cli->operands.count >= 2) {
		target->program = cli->operands.at[0];
		target->function = cli->operands.at[1];
	}
	target->args = cli->args;
	target->startup = cli->startup;
	target->warn = console_print_notice;
}

struct error *options_lack_pool(void)
{
	return error_new(STATUS_USAGE,
			 "give --pool, as in --pool huge or --pool timed:0-11/16; \"bbprof pools\" "
			 "lists more",
			 "there is no pool to move the pages into");
}
