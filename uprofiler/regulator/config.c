#include "regulator/config.h"

#include "util/parse.h"

const char *const regulate_experiment_names[] = { "none",     "accuracy",  "overhead",
						  "slowdown", "isolation", NULL };
const char *const policy_names[] = { "auto", "memguard", "mempol", NULL };
const char *const source_names[] = { "auto", "pmu", "roi", "event", NULL };
const char *const limiter_names[] = { "auto", "bucket", "window", NULL };

bool amount_parse(const char *text, struct amount *amount)
{
	if (text_ends_with(text, "%")) {
		amount->unit = AMOUNT_SHARE;
		return parse_percent(text, &amount->value) && amount->value > 0 &&
		       amount->value <= 1000;
	}
	if (!text_ends_with(text, "/s") && !text_ends_with(text, "/S"))
		return false;

	AUTO_FREE char *bare = xasprintf("%.*s", (int)(strlen(text) - strlen("/s")), text);

	amount->unit = text_ends_with(bare, "B") || text_ends_with(bare, "b") ? AMOUNT_BYTES :
										AMOUNT_EVENTS;
	return parse_rate(bare, &amount->value) && amount->value <= BUDGET_MAX_PER_S;
}

enum subjects regulation_config_subjects(const struct regulation_config *config)
{
	if (config->pid || config->cgroup)
		return SUBJECTS_ATTACHED;
	if (config->experiment == REGULATE_EXPERIMENT_ISOLATION)
		return SUBJECTS_STRESSORS;
	if (config->child.program)
		return SUBJECTS_PROGRAM;
	return config->stressed || config->experiment ? SUBJECTS_STRESSORS : SUBJECTS_CORES;
}

const char *regulation_config_needs_mempol(const struct regulation_config *config)
{
	return config->source == SOURCE_ROI	? "--source roi" :
	       config->global.value		? "--global" :
	       config->limiter			? "--limiter" :
	       config->burst_ns			? "--burst" :
	       config->regulator_cpu != CPU_ANY ? "--regulator-cpu" :
						  NULL;
}

char *regulation_config_source_name(const struct regulation_config *config)
{
	AUTO_FREE char *name = xasprintf("%s%s%s", source_names[config->source],
					 config->event ? ":" : "", config->event ?: "");

	return text_utf8(name);
}

static struct error *check_subjects(const struct regulation_config *config)
{
	enum subjects subjects = regulation_config_subjects(config);

	if (config->experiment >= REGULATE_EXPERIMENT_SLOWDOWN && !config->child.program)
		return error_usage("this experiment needs a program to time",
				   "name a program, with its arguments after --");
	if (config->experiment == REGULATE_EXPERIMENT_ACCURACY && config->child.program)
		return error_usage("this experiment regulates a stressor, and takes no program",
				   "leave the program out, or use --experiment slowdown");
	if (subjects == SUBJECTS_PROGRAM && config->stressed)
		return error_usage(
			"a program and stressors cannot be regulated together",
			"--experiment isolation runs a program beside regulated stressors");
	if (subjects == SUBJECTS_CORES && !CPU_COUNT(&config->cpus))
		return error_usage(
			"there is nothing to regulate",
			"name a program, a process with -p, a service with --cgroup, cores with "
			"--cpu, or stressors with --interfere");
	if (subjects == SUBJECTS_CORES && config->source == SOURCE_ROI)
		return error_usage(
			"--source roi cannot count the traffic of a whole core",
			"--source roi takes a program from \"bbprof cc\", or --interfere");
	if (config->ops && config->experiment != REGULATE_EXPERIMENT_ACCURACY)
		return error_usage("--op applies only to --experiment accuracy",
				   "--interfere chooses the stressors' operation");
	if (config->stress.cores && CPU_COUNT(&config->cpus) &&
	    config->stress.cores != (uint64_t)CPU_COUNT(&config->cpus))
		return error_usage("--interfere and --cpu name different numbers of cores",
				   "leave xCORES out");
	if (config->regulator_cpu != CPU_ANY && config->regulator_cpu < CPU_SETSIZE &&
	    CPU_ISSET(config->regulator_cpu, &config->cpus))
		return error_new(
			STATUS_USAGE, "give --regulator-cpu a core that --cpu does not list",
			"the regulator cannot regulate its own core %d", config->regulator_cpu);
	return NULL;
}

static struct error *check_attached(const struct regulation_config *config)
{
	const char *option = config->pid ? "-p" : "--cgroup";
	const struct {
		bool is_given;
		const char *name, *hint;
	} conflicts[] = {
		{ config->pid && config->cgroup, "--cgroup", "give one of them" },
		{ config->child.program != NULL, "a program", "give one of them" },
		{ config->experiment != REGULATE_EXPERIMENT_NONE, "--experiment",
		  "an experiment starts its own subject, so name a program instead" },
		{ config->stressed, "--interfere", "regulate the stressors with a second bbprof" },
		{ CPU_COUNT(&config->cpus) > 0, "--cpu",
		  "a running process keeps its cores; --cpu alone regulates all that runs on "
		  "some" },
		{ config->policy == POLICY_MEMGUARD, "--policy memguard",
		  "MemGuard throttles whole cores: name them with --cpu, or leave --policy out" },
		{ config->source == SOURCE_ROI, "--source roi",
		  "only a program that bbprof starts shares its counts; use pmu or event:NAME" },
		{ config->global.value > 0, "--global",
		  "use --budget, which covers all threads and processes together" },
		{ config->budgets.count > 1, "a list of budgets",
		  "give one, which covers all threads and processes together" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++) {
		if (conflicts[i].is_given)
			return error_new(STATUS_USAGE, conflicts[i].hint,
					 "%s cannot be combined with %s", option,
					 conflicts[i].name);
	}
	return NULL;
}

static struct error *check_unit(const struct regulation_config *config, const struct amount *amount)
{
	bool of_events = config->source == SOURCE_EVENT;

	if (!amount->value || amount->unit == AMOUNT_SHARE ||
	    of_events == (amount->unit == AMOUNT_EVENTS))
		return NULL;
	return of_events ?
		       error_usage("the budget is in bytes, and the source counts events",
				   "give events per second, as in 5M/s, or a share such as 25%") :
		       error_usage("the budget is in events, and the source counts bytes",
				   "give a rate such as 100MB/s, or add --source event:NAME");
}

static struct error *check_budgets(const struct regulation_config *config)
{
	vec_each(budget, &config->budgets)
		TRY(check_unit(config, budget));
	TRY(check_unit(config, &config->global));
	if (!config->experiment && !config->budgets.count && !config->global.value)
		return error_usage("there is no budget", "give one, as in --budget 100MB/s");
	if (config->experiment == REGULATE_EXPERIMENT_OVERHEAD && config->budgets.count)
		return error_usage("overhead is measured with a budget that is never reached",
				   "leave --budget out");
	if (config->global.value &&
	    (config->experiment || regulation_config_subjects(config) == SUBJECTS_PROGRAM))
		return error_usage(
			"--global applies to cores or stressors, not to a program or an experiment",
			"use --budget, which covers all of a program's threads and children");
	if (config->samples && !config->experiment)
		return error_usage("--samples applies only to an experiment",
				   "leave --samples out");
	return NULL;
}

static struct error *check_periods(const struct regulation_config *config)
{
	uint64_t min_ns =
		config->policy == POLICY_MEMGUARD ? MEMGUARD_MIN_PERIOD_NS : MEMPOL_MIN_PERIOD_NS;

	if (config->periods_ns.count > 1 && config->experiment != REGULATE_EXPERIMENT_OVERHEAD)
		return error_usage("only --experiment overhead takes a list of periods",
				   "give one period");
	vec_each(period_ns, &config->periods_ns) {
		if (*period_ns < min_ns)
			return error_hint(error_new(STATUS_USAGE, NULL,
						    "a period of %s is too short",
						    text_duration((double)*period_ns).text),
					  "give --period %lluus or more",
					  (unsigned long long)(min_ns / NS_PER_US));
		if (config->burst_ns && config->burst_ns < *period_ns)
			return error_usage("the burst is shorter than the period",
					   "give a longer --burst, or a shorter --period");
	}
	return NULL;
}

static struct error *check_source(const struct regulation_config *config)
{
	const char *option = regulation_config_needs_mempol(config);
	bool is_memguard = config->policy == POLICY_MEMGUARD;
	struct model model = { 0 };

	if (is_memguard && option)
		return error_new(STATUS_USAGE, "use --policy mempol", "MemGuard has no %s", option);
	if (config->model && config->source > SOURCE_PMU)
		return error_usage("only --source pmu has a model",
				   "leave --model or --source out");
	if (config->event)
		return model_of_event(config->event, &model);
	if (config->model)
		TRY(model_parse(config->model, is_memguard, &model));
	if (is_memguard && model.count > 1)
		return error_new(STATUS_USAGE,
				 "use --policy mempol, or a model of one event, such as a "
				 "pessimistic one",
				 "MemGuard works with one counter, and the model needs %zu",
				 model.count);
	return NULL;
}

struct error *regulation_config_check(const struct regulation_config *config)
{
	if (regulation_config_subjects(config) == SUBJECTS_ATTACHED)
		TRY(check_attached(config));
	TRY(check_source(config));
	TRY(check_periods(config));
	TRY(check_budgets(config));
	return check_subjects(config);
}

void regulation_config_deinit(struct regulation_config *config)
{
	vec_free(&config->budgets);
	vec_free(&config->periods_ns);
}
