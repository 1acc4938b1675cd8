#include "commands/regulate/result_builder.h"

#include <math.h>

#define MOST_MISSED_SHARE 0.25
#define MOST_EXCESS 1.05
#define OVERSHOOT_HINT "a longer run or a shorter --period evens out an overshoot"
#define LEAK_HINT "the kernel leaves other threads 5% of a throttled core; raise the budget"

struct error *account_open(const struct setup *setup, struct regulation_result *result)
{
	const struct mandate *mandate = &setup->mandate;
	bool polls = mandate->policy == POLICY_MEMPOL;
	struct model model;

	machine_record_init_monotonic(&result->head.machine);
	if (mandate->child.program) {
		result->head.target.program = text_utf8(mandate->child.program);
		word_list_add(&result->head.target.args, mandate->child.args);
	}

	*result = (struct regulation_result){
		.head = result->head,
		.experiment = mandate->study ? xstrdup(study_names[mandate->study]) : NULL,
		.unit = xstrdup(mandate->source == SOURCE_EVENT ? "events" : "bytes"),
		.policy = xstrdup(policy_names[mandate->policy]),
		.source = mandate_source_name(mandate),
		.limiter =
			polls ? xstrdup(limiter_names[mandate->limiter ?: LIMITER_BUCKET]) : NULL,
		.period_ns = mandate->study == STUDY_OVERHEAD ? NAN : (double)setup->period_ns,
		.burst_ns = NAN,
		.window_ns = mandate->study ? NAN : HISTORY_WINDOW_NS,
		.global_per_s = NAN,
		.regulator_cpu = polls ? (double)setup->regulator_cpu : NAN,
		.runtime_ns = NAN,
		.longest_gap_ns = NAN,
		.exit_status = NAN,
	};
	if (mandate->source != SOURCE_PMU)
		return NULL;
	TRY(setup_model(setup, setup->cores.at[0], &model));

	AUTO_FREE char *formula = model_formula(&model);

	result->model = xstrdup(model.name);
	result->formula = text_utf8(formula);
	return NULL;
}

static void doubt_spender(const struct spender *spender, warning_list *warnings)
{
	const struct kprofiler_guard_report *report = &spender->report;

	if (!spender->history.last.count && !spender->segment)
		warning_add(warnings, "never_counted", "check that this event is the one to limit",
			    "the source counted nothing, and so limited nothing");
	if (spender->ops->has_report && (report->blind_periods || !report->running))
		warning_add(warnings, "blind", "stop other users of perf, and keep the core online",
			    "core %d was without its counter for some of the time", spender->cpu);
	if (spender->segment && (spender->segment->damaged || spender->segment->shared->troubles))
		warning_add(warnings, "counts_lost", "\"bbprof roi\" says more",
			    "some of the program's counts were lost");
}

void account_method(const struct round *round, struct regulation_result *result)
{
	const struct regulator *regulator = &round->regulator;

	vec_each(spender, &regulator->spenders)
		doubt_spender(spender, &result->head.warnings);
	if (!regulator->spenders.count || round->setup->mandate.policy != POLICY_MEMPOL ||
	    round->setup->mandate.study == STUDY_OVERHEAD)
		return;
	result->burst_ns = (double)(regulator->all.spec.depth * regulator->spec.period_ns);
	result->longest_gap_ns = fmax(result->longest_gap_ns, (double)regulator->longest_gap_ns);
	if ((double)regulator->missed_periods > MOST_MISSED_SHARE * (double)regulator->periods &&
	    round->runtime_ns > HISTORY_WINDOW_NS)
		warning_add(&result->head.warnings, "late",
			    "keep other work off the regulator's core, or give a longer --period",
			    "the regulator missed %.0f%% of its polls, and once came %s late",
			    100 * (double)regulator->missed_periods / (double)regulator->periods,
			    text_duration((double)regulator->longest_gap_ns).text);
}

static void add_timeline(struct regulation_result *result, const struct history *history)
{
	int64_t subject = (int64_t)result->subjects.count;
	struct history_mark before = { 0 };

	vec_each(mark, &history->timeline) {
		vec_push(&result->timeline, subject, (double)mark->time_ns,
			 history_rate(before, *mark));
		before = *mark;
	}
	if (!history->timeline.count)
		vec_push(&result->timeline, subject, (double)history->last.time_ns,
			 history_rate(before, history->last));
}

static struct regulation_subject subject_of(const struct round *round, size_t index)
{
	const struct spender *spender = &round->regulator.spenders.at[index];
	const struct stress *stress = round->spec.stress;
	/* It stops itself, in the middle of a period. */
	const struct stressor *exact = spender->odometer.dials.count ? NULL : spender->stressor;

	return (struct regulation_subject){
		.cpu = spender->cpu == CPU_ANY ? NAN : (double)spender->cpu,
		.pid = round->child.spawn.pid ? (double)round->child.spawn.pid : NAN,
		.op = stress ? xstrdup(access_op_names[stress->load.op]) : NULL,
		.budget_per_s = spender->per_s,
		.achieved_per_s = history_rate((struct history_mark){ 0 }, spender->history.last),
		.worst_per_s = spender->history.last.time_ns >= HISTORY_WINDOW_NS ?
				       spender->history.worst_per_s :
				       NAN,
		.total = (double)spender->history.last.count,
		.bytes_per_s = stress ? round->bytes_per_s[index] : NAN,
		.throttled_ns = (double)(exact ? exact->waited_ns : spender->throttled_ns),
		.throttles = (int64_t)(exact ? exact->waits : spender->throttles),
	};
}

void account_subjects(const struct round *round, struct regulation_result *result)
{

	result->global_per_s = round->spec.global_per_s ?: NAN;
	result->runtime_ns = (double)round->runtime_ns;
	if (round->leash.ended)
		result->exit_status = round->leash.exit_status;
	for (size_t i = 0; i < round->regulator.spenders.count; i++) {
		struct regulation_subject subject = subject_of(round, i);

		add_timeline(result, &round->regulator.spenders.at[i].history);
		vec_append(&result->subjects, subject);
		if (subject.achieved_per_s >
		    MOST_EXCESS * (round->spec.global_per_s ?: subject.budget_per_s))
			warning_add(&result->head.warnings, "exceeded",
				    round->regulator.spenders.at->holder ? LEAK_HINT :
									   OVERSHOOT_HINT,
				    "the run ended at %.0f%% of its budget",
				    100 * subject.achieved_per_s /
					    (round->spec.global_per_s ?: subject.budget_per_s));
	}
}

struct error *account_check(const struct round *round)
{
	const struct segment *segment = &round->segment;

	if (!segment->shared || segment->sheets.count || segment->damaged)
		return NULL;
	return error_new(STATUS_USAGE, "build it with \"bbprof cc --all\", or use another --source",
			 "%s %s, so nothing has limited it", round->setup->mandate.child.program,
			 segment->processes.count ? "entered no region" :
						    "ran no code that has been through the pass");
}
