#include "regulator/config.h"

#include "util/parse.h"

const char *const study_names[] = { "none", "accuracy", "overhead", "slowdown", "isolation", NULL };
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
	return parse_rate(bare, &amount->value) && amount->value <= BUDGET_MOST_PER_S;
}

enum subjects mandate_subjects(const struct mandate *mandate)
{
	if (mandate->study == STUDY_ISOLATION)
		return SUBJECTS_STRESSORS;
	if (mandate->child.program)
		return SUBJECTS_PROGRAM;
	return mandate->stressed || mandate->study ? SUBJECTS_STRESSORS : SUBJECTS_CORES;
}

const char *mandate_needs_mempol(const struct mandate *mandate)
{
	return mandate->source == SOURCE_ROI	 ? "--source roi" :
	       mandate->global.value		 ? "--global" :
	       mandate->limiter			 ? "--limiter" :
	       mandate->burst_ns		 ? "--burst" :
	       mandate->regulator_cpu != CPU_ANY ? "--regulator-cpu" :
						   NULL;
}

char *mandate_source_name(const struct mandate *mandate)
{
	AUTO_FREE char *name = xasprintf("%s%s%s", source_names[mandate->source],
					 mandate->event ? ":" : "", mandate->event ?: "");

	return text_utf8(name);
}

static struct error *check_subjects(const struct mandate *mandate)
{
	enum subjects subjects = mandate_subjects(mandate);

	if (mandate->study >= STUDY_SLOWDOWN && !mandate->child.program)
		return error_usage("this experiment times a program",
				   "name one, with its arguments after --");
	if (mandate->study == STUDY_ACCURACY && mandate->child.program)
		return error_usage("this experiment regulates a stressor, and no program",
				   "leave the program out, or use --experiment slowdown");
	if (subjects == SUBJECTS_PROGRAM && mandate->stressed)
		return error_usage(
			"either a program or stressors can be regulated",
			"--experiment isolation runs a program beside regulated stressors");
	if (subjects == SUBJECTS_CORES && !CPU_COUNT(&mandate->cpus))
		return error_usage(
			"there is nothing to regulate",
			"name a program, cores with --cpu, or stressors with --interfere");
	if (subjects == SUBJECTS_CORES && mandate->source == SOURCE_ROI)
		return error_usage(
			"a core has no byte counts of its own",
			"--source roi takes a program from \"bbprof cc\", or --interfere");
	if (mandate->ops && mandate->study != STUDY_ACCURACY)
		return error_usage("only --experiment accuracy goes through operations",
				   "--interfere chooses the stressors' operation");
	if (mandate->stress.cores && CPU_COUNT(&mandate->cpus) &&
	    mandate->stress.cores != (uint64_t)CPU_COUNT(&mandate->cpus))
		return error_usage("--interfere and --cpu name different numbers of cores",
				   "leave xCORES out");
	if (mandate->regulator_cpu != CPU_ANY && mandate->regulator_cpu < CPU_SETSIZE &&
	    CPU_ISSET(mandate->regulator_cpu, &mandate->cpus))
		return error_new(
			STATUS_USAGE, "give --regulator-cpu a core that --cpu does not list",
			"the regulator cannot regulate its own core %d", mandate->regulator_cpu);
	return NULL;
}

static struct error *check_unit(const struct mandate *mandate, const struct amount *amount)
{
	bool of_events = mandate->source == SOURCE_EVENT;

	if (!amount->value || amount->unit == AMOUNT_SHARE ||
	    of_events == (amount->unit == AMOUNT_EVENTS))
		return NULL;
	return of_events ? error_usage("the budget is in bytes, and the source counts events",
				       "give events a second, as in 5M/s, or a share such as 25%") :
			   error_usage("the budget is in events, and the source counts bytes",
				       "give a rate such as 100MB/s, or add --source event:NAME");
}

static struct error *check_budgets(const struct mandate *mandate)
{
	vec_each(budget, &mandate->budgets)
		TRY(check_unit(mandate, budget));
	TRY(check_unit(mandate, &mandate->global));
	if (!mandate->study && !mandate->budgets.count && !mandate->global.value)
		return error_usage("there is no budget", "give one, as in --budget 100MB/s");
	if (mandate->study == STUDY_OVERHEAD && mandate->budgets.count)
		return error_usage("overhead is measured with a budget that is never reached",
				   "leave --budget out");
	if (mandate->global.value &&
	    (mandate->study || mandate_subjects(mandate) == SUBJECTS_PROGRAM))
		return error_usage(
			"a global budget is shared by cores or stressors, outside experiments",
			"use --budget, which covers all of a program's threads and children");
	if (mandate->samples && !mandate->study)
		return error_usage("only an experiment has samples", "leave --samples out");
	return NULL;
}

static struct error *check_periods(const struct mandate *mandate)
{
	uint64_t least_ns = mandate->policy == POLICY_MEMGUARD ? MEMGUARD_LEAST_PERIOD_NS :
								 MEMPOL_LEAST_PERIOD_NS;

	if (mandate->periods_ns.count > 1 && mandate->study != STUDY_OVERHEAD)
		return error_usage("only --experiment overhead goes through periods",
				   "give one period");
	vec_each(period_ns, &mandate->periods_ns) {
		if (*period_ns < least_ns)
			return error_hint(error_new(STATUS_USAGE, NULL,
						    "a period of %s is too short to hold",
						    text_duration((double)*period_ns).text),
					  "give --period %lluus or more",
					  (unsigned long long)(least_ns / NS_PER_US));
		if (mandate->burst_ns && mandate->burst_ns < *period_ns)
			return error_usage("the burst is shorter than the period",
					   "give a longer --burst, or a shorter --period");
	}
	return NULL;
}

static struct error *check_source(const struct mandate *mandate)
{
	const char *option = mandate_needs_mempol(mandate);
	bool guards = mandate->policy == POLICY_MEMGUARD;
	struct model model = { 0 };

	if (guards && option)
		return error_new(STATUS_USAGE, "use --policy mempol", "MemGuard has no %s", option);
	if (mandate->model && mandate->source > SOURCE_PMU)
		return error_usage("only --source pmu has a model",
				   "leave --model or --source out");
	if (mandate->event)
		return model_of_event(mandate->event, &model);
	if (mandate->model)
		TRY(model_parse(mandate->model, guards, &model));
	if (guards && model.count > 1)
		return error_new(STATUS_USAGE,
				 "use --policy mempol, or a model of one event, such as a "
				 "pessimistic one",
				 "MemGuard works with one counter, and the model needs %zu",
				 model.count);
	return NULL;
}

struct error *mandate_check(const struct mandate *mandate)
{
	TRY(check_source(mandate));
	TRY(check_periods(mandate));
	TRY(check_budgets(mandate));
	return check_subjects(mandate);
}

void mandate_deinit(struct mandate *mandate)
{
	vec_free(&mandate->budgets);
	vec_free(&mandate->periods_ns);
}
