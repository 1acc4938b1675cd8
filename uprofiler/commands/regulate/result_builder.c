#include "commands/regulate/result_builder.h"

#include <math.h>

#include "util/file.h"

/* Thresholds for warnings: the share of polls missed, and the achieved rate over the budget. */
#define MAX_MISSED_SHARE 0.25
#define MAX_EXCESS 1.05
#define OVERSHOOT_HINT "a longer run or a shorter --period evens out an overshoot"
#define LEAK_HINT "the kernel leaves other threads 5% of a throttled core; raise the budget"

/* Returns the name of a running process, as ps prints it. */
static char *process_name(pid_t pid)
{
	AUTO_FREE char *name = file_read("/proc/%d/comm", pid);

	if (!name)
		return xasprintf("process %d", pid);
	name[strcspn(name, "\n")] = '\0';
	return text_utf8(name);
}

struct error *regulation_result_begin(const struct regulation_plan *plan,
				      struct regulation_result *result)
{
	const struct regulation_config *config = &plan->config;
	bool polls = config->policy == POLICY_MEMPOL;
	struct model model;

	machine_record_init_monotonic(&result->head.machine);
	if (config->child.program) {
		result->head.target.program = text_utf8(config->child.program);
		string_list_add(&result->head.target.args, config->child.args);
	} else if (config->pid) {
		result->head.target.program = process_name(config->pid);
	}

	*result = (struct regulation_result){
		.head = result->head,
		.experiment = config->experiment ?
				      xstrdup(regulate_experiment_names[config->experiment]) :
				      NULL,
		.cgroup = plan->cgroup ? text_utf8(plan->cgroup) : NULL,
		.unit = xstrdup(config->source == SOURCE_EVENT ? "events" : "bytes"),
		.policy = xstrdup(policy_names[config->policy]),
		.source = regulation_config_source_name(config),
		.limiter = polls ? xstrdup(limiter_names[config->limiter ?: LIMITER_BUCKET]) : NULL,
		.period_ns = config->experiment == REGULATE_EXPERIMENT_OVERHEAD ?
				     NAN :
				     (double)plan->period_ns,
		.burst_ns = NAN,
		.window_ns = config->experiment ? NAN : HISTORY_WINDOW_NS,
		.global_per_s = NAN,
		.regulator_cpu =
			polls && plan->regulator_cpu != CPU_ANY ? (double)plan->regulator_cpu : NAN,
		.runtime_ns = NAN,
		.longest_gap_ns = NAN,
		.exit_status = NAN,
	};
	if (config->source != SOURCE_PMU)
		return NULL;
	TRY(regulation_plan_model(plan, plan->cores.at[0], &model));

	AUTO_FREE char *formula = model_formula(&model);

	result->model = xstrdup(model.name);
	result->formula = text_utf8(formula);
	return NULL;
}

static void warn_of_entity(const struct regulated_entity *entity, warning_list *warnings)
{
	const struct kprofiler_guard_report *report = &entity->report;

	if (!entity->history.last.count && !entity->segment)
		warning_add(warnings, "never_counted", "check that this event is the one to limit",
			    "the source counted nothing, and so limited nothing");
	if (entity->ops->has_report && (report->blind_periods || !report->running))
		warning_add(warnings, "blind", "stop other users of perf, and keep the core online",
			    "core %d was without its counter for some of the time", entity->cpu);
	if (entity->segment && (entity->segment->damaged || entity->segment->shared->troubles))
		warning_add(warnings, "counts_lost", "\"bbprof roi\" says more",
			    "some of the program's counts were lost");
}

void regulation_result_set_method(const struct regulate_run *run, struct regulation_result *result)
{
	const struct regulator *regulator = &run->regulator;

	vec_each(entity, &regulator->entities)
		warn_of_entity(entity, &result->head.warnings);
	result_warn_of_quota(&result->head.warnings);
	if (!regulator->entities.count || run->plan->config.policy != POLICY_MEMPOL ||
	    run->plan->config.experiment == REGULATE_EXPERIMENT_OVERHEAD)
		return;
	result->burst_ns =
		(double)(regulator->global_budget.spec.depth * regulator->spec.period_ns);
	result->longest_gap_ns = fmax(result->longest_gap_ns, (double)regulator->longest_gap_ns);
	if ((double)regulator->missed_periods > MAX_MISSED_SHARE * (double)regulator->periods &&
	    run->runtime_ns > HISTORY_WINDOW_NS)
		warning_add(&result->head.warnings, "late",
			    "keep other work off the regulator's core, or give a longer --period",
			    "the regulator missed %.0f%% of its polls, and the longest gap between "
			    "two was %s",
			    100 * (double)regulator->missed_periods / (double)regulator->periods,
			    text_duration((double)regulator->longest_gap_ns).text);
}

static void add_timeline(struct regulation_result *result, const struct history *history)
{
	int64_t subject = (int64_t)result->subjects.count;
	struct history_sample before = { 0 };

	vec_each(sample, &history->timeline) {
		vec_push(&result->timeline, subject, (double)sample->time_ns,
			 history_rate(before, *sample));
		before = *sample;
	}
	if (!history->timeline.count)
		vec_push(&result->timeline, subject, (double)history->last.time_ns,
			 history_rate(before, history->last));
}

static struct regulation_subject subject_of(const struct regulate_run *run, size_t index)
{
	const struct regulated_entity *entity = &run->regulator.entities.at[index];
	const struct stress *stress = run->spec.stress;
	/* A stressor that counts its own bytes stops itself, so only it knows its waits. */
	const struct stressor *exact = entity->counter.groups.count ? NULL : entity->stressor;
	pid_t pid = run->child.spawn.pid ?: run->plan->config.pid;

	return (struct regulation_subject){
		.cpu = entity->cpu == CPU_ANY ? NAN : (double)entity->cpu,
		.pid = pid ? (double)pid : NAN,
		.op = stress ? xstrdup(access_op_names[stress->load.op]) : NULL,
		.budget_per_s = entity->per_s,
		.achieved_per_s = history_rate((struct history_sample){ 0 }, entity->history.last),
		.worst_per_s = entity->history.last.time_ns >= HISTORY_WINDOW_NS ?
				       entity->history.worst_per_s :
				       NAN,
		.total = (double)entity->history.last.count,
		.bytes_per_s = stress ? run->bytes_per_s[index] : NAN,
		.throttled_ns = (double)(exact ? exact->waited_ns : entity->throttled_ns),
		.throttles = (int64_t)(exact ? exact->waits : entity->throttles),
	};
}

void regulation_result_add_subjects(const struct regulate_run *run,
				    struct regulation_result *result)
{
	result->global_per_s = run->spec.global_per_s ?: NAN;
	result->runtime_ns = (double)run->runtime_ns;
	if (run->child.spawn.pid && run->ptrace_throttle.ended)
		result->exit_status = run->ptrace_throttle.exit_status;
	if (run->attached.missed)
		warning_add(&result->head.warnings, "threads_missed", run->attached.missed->hint,
			    "a thread escaped the budget: %s", run->attached.missed->message);
	for (size_t i = 0; i < run->regulator.entities.count; i++) {
		struct regulation_subject subject = subject_of(run, i);

		add_timeline(result, &run->regulator.entities.at[i].history);
		vec_append(&result->subjects, subject);
		if (subject.achieved_per_s >
		    MAX_EXCESS * (run->spec.global_per_s ?: subject.budget_per_s))
			warning_add(&result->head.warnings, "exceeded",
				    run->regulator.entities.at->cpu_throttle ? LEAK_HINT :
									       OVERSHOOT_HINT,
				    "the run averaged %.0f%% of its budget",
				    100 * subject.achieved_per_s /
					    (run->spec.global_per_s ?: subject.budget_per_s));
	}
}

struct error *regulation_result_check(const struct regulate_run *run)
{
	const struct segment *segment = &run->segment;

	if (!segment->shared || segment->counter_blocks.count || segment->damaged)
		return NULL;
	return error_new(STATUS_USAGE, "build it with \"bbprof cc --all\", or use another --source",
			 "%s %s, so nothing has limited it", run->plan->config.child.program,
			 segment->processes.count ? "entered no code region" :
						    "ran no code built with \"bbprof cc\"");
}
