#include "regulator/regulation_plan.h"

#include <math.h>
#include <sys/param.h>

#include "instrument/detect_instrumentation.h"
#include "platform/cgroup.h"
#include "platform/module_client.h"
#include "platform/scheduling.h"
#include "ptrace/attach.h"
#include "regulator/event_counter.h"

#define MEMGUARD_PERIOD_NS NS_PER_MS
/*
 * MemPol's default periods. Reading a perf event interrupts the subject's core, so it is done less
 * often than reading the subject's own byte count.
 */
#define EVENT_PERIOD_NS NS_PER_MS
#define OWN_COUNT_PERIOD_NS (25 * NS_PER_US)
#define STRESSOR_PERIOD_NS (250 * NS_PER_US)

struct error *regulation_plan_model(const struct regulation_plan *plan, int cpu,
				    struct model *model)
{
	const struct regulation_config *config = &plan->config;
	bool single = config->policy == POLICY_MEMGUARD;

	if (config->source == SOURCE_EVENT)
		return model_of_event(config->event, model);
	if (config->model)
		return model_parse(config->model, single, model);
	return model_of_core(cpu, single, model);
}

static bool succeeds(struct error *error)
{
	error_free(error);
	return !error;
}

static struct error *check_counters(const struct regulation_plan *plan)
{
	CLEANUP(event_counter_deinit) struct event_counter counter = { 0 };
	struct model model;

	TRY(regulation_plan_model(plan, plan->cpus.target, &model));
	return event_counter_add(&counter, &model, EVENT_COUNTER_SELF, plan->cpus.target);
}

static struct error *check_program(const struct regulation_plan *plan,
				   enum instrumentation *instrumentation)
{
	const struct child_spec *child = &plan->config.child;
	CLEANUP(program_deinit) struct program program;

	TRY(program_init(&program, child->program, child->args, child->startup));
	TRY(program_check_traceable(&program));
	*instrumentation = instrumentation_detect(program.path);
	return NULL;
}

static struct error *find_cgroup(struct regulation_plan *plan)
{
	thread_list threads AUTO_VEC = { 0 };

	TRY(cgroup_find(plan->config.cgroup, &plan->cgroup));
	if (cgroup_is_root(plan->cgroup))
		return error_new(
			STATUS_USAGE, "name a group below it, or regulate whole cores with --cpu",
			"%s is the root control group, which holds every process", plan->cgroup);
	if (!cgroup_read_threads(plan->cgroup, &threads))
		return error_system("cannot read the control group %s", plan->cgroup);
	if (cgroup_threads_contain(&threads, getpid()))
		return error_new(STATUS_USAGE,
				 "start bbprof outside of it, as with \"systemd-run --scope\", or "
				 "name one process with -p",
				 "bbprof itself is in the control group %s", plan->cgroup);
	return NULL;
}

static struct error *choose_source(struct regulation_plan *plan)
{
	struct regulation_config *config = &plan->config;
	enum instrumentation instrumentation = INSTRUMENTATION_NONE;

	if (config->child.program)
		TRY(check_program(plan, &instrumentation));
	if (config->source == SOURCE_AUTO) {
		bool counts_itself = plan->subjects == SUBJECTS_STRESSORS ||
				     instrumentation == INSTRUMENTATION_CERTAIN ||
				     CPU_COUNT(&config->reserved);
		bool may_fall_back = !config->model && config->policy != POLICY_MEMGUARD;

		config->source = counts_itself && may_fall_back && !succeeds(check_counters(plan)) ?
					 SOURCE_ROI :
					 SOURCE_PMU;
	}
	if (config->source == SOURCE_ROI && plan->subjects == SUBJECTS_PROGRAM &&
	    !instrumentation && !config->no_proof)
		return error_new(STATUS_USAGE,
				 "build it with \"bbprof cc --all\", or use another --source",
				 "%s was not built with \"bbprof cc\", so nothing would limit it",
				 config->child.program);
	return NULL;
}

/* Fails unless MemGuard can regulate. If it @is_demanded, a model that is reduced will do. */
static struct error *check_memguard(const struct regulation_plan *plan, bool is_demanded)
{
	AUTO_CLOSE int fd = -1;
	struct model model;

	TRY(module_open(&fd));
	TRY(regulation_plan_model(plan, plan->cpus.target, &model));
	if (model.count > 1)
		return error_new(STATUS_USAGE, "use --policy mempol, or --model with one event",
				 "MemGuard works with one counter, and the model %s needs %zu",
				 model.name, model.count);
	if (model.terms->event.levels == PMU_KERNEL)
		return error_new(STATUS_USAGE, "use --policy mempol",
				 "MemGuard cannot count the kernel alone, as \"%s\" asks",
				 model.terms->event.name);
	if (model.is_reduced && !is_demanded)
		return error_new(STATUS_USAGE, "use --policy mempol",
				 "MemGuard would count only a part of the model %s", model.name);
	return NULL;
}

/*
 * Chooses the policy. MemGuard needs no core of its own, but throttles whole cores, so it is the
 * default only when the subjects are cores.
 */
static struct error *choose_policy(struct regulation_plan *plan)
{
	struct regulation_config *config = &plan->config;
	bool memguard_fits =
		plan->subjects == SUBJECTS_CORES && !regulation_config_needs_mempol(config);

	if (config->policy != POLICY_AUTO)
		return config->policy == POLICY_MEMGUARD ? check_memguard(plan, true) : NULL;
	vec_each(period_ns, &config->periods_ns)
		memguard_fits &= *period_ns >= MEMGUARD_MIN_PERIOD_NS;
	config->policy = POLICY_MEMGUARD;
	if (!memguard_fits || !succeeds(check_memguard(plan, false)))
		config->policy = POLICY_MEMPOL;
	return NULL;
}

static cpu_set_t usable_outside(const struct regulation_plan *plan, const cpu_set_t *taken)
{
	cpu_set_t left;

	CPU_OR(&left, &plan->cpus.inherited, taken);
	CPU_XOR(&left, &left, taken);
	return left;
}

/* Returns the usable cores outside @taken, without the SMT siblings of @taken if any remain. */
static cpu_set_t spare_cores(const struct regulation_plan *plan, const cpu_set_t *taken)
{
	cpu_set_t left = usable_outside(plan, taken), apart = left;
	cpu_list usable AUTO_VEC = cpus_list(&left), others AUTO_VEC = cpus_list(taken);

	vec_each(cpu, &usable) {
		vec_each(other, &others) {
			if (cpus_are_siblings(*cpu, *other))
				CPU_CLR(*cpu, &apart);
		}
	}
	return CPU_COUNT(&apart) ? apart : left;
}

/* Returns how many cores the subjects get without --cpu, or 0 for all that are left. */
static size_t wanted_cores(const struct regulation_plan *plan)
{
	const struct regulation_config *config = &plan->config;

	if (plan->subjects == SUBJECTS_PROGRAM)
		return config->policy == POLICY_MEMGUARD;
	return config->stress.cores ?:
		       config->experiment && config->experiment != REGULATE_EXPERIMENT_ISOLATION;
}

/* Chooses the subjects' cores, fastest first, from the usable ones outside @taken. */
static struct error *choose_cores(struct regulation_plan *plan, const cpu_set_t *taken)
{
	const struct regulation_config *config = &plan->config;
	size_t wanted = wanted_cores(plan);
	cpu_set_t left = usable_outside(plan, taken);
	size_t count = (size_t)CPU_COUNT(&left);

	if (!count || wanted > count)
		return error_new(STATUS_MACHINE, "let bbprof use more cores, or ask for fewer",
				 "this needs %s, and there %s %zu to spare",
				 text_count(wanted ?: 1, "more core").text,
				 count == 1 ? "is" : "are", count);

	bool keep_spare =
		config->policy == POLICY_MEMPOL && config->regulator_cpu == CPU_ANY && count > 1;

	for (size_t i = 0; i < (wanted ?: count - keep_spare); i++) {
		int cpu = cpus_fastest(&left);

		CPU_SET(cpu, &plan->subject_cpus);
		CPU_CLR(cpu, &left);
	}
	return NULL;
}

static struct error *place_regulator(struct regulation_plan *plan, const cpu_set_t *taken)
{
	cpu_set_t spare = spare_cores(plan, taken);
	cpu_list list AUTO_VEC = cpus_list(&spare);

	/* Polling needs no fast core, so the regulator takes the first. */
	if (plan->regulator_cpu == CPU_ANY && list.count)
		plan->regulator_cpu = list.at[0];
	if (plan->regulator_cpu != CPU_ANY || plan->config.policy == POLICY_MEMGUARD)
		return NULL;
	if (plan->subjects == SUBJECTS_STRESSORS || CPU_COUNT(&plan->config.reserved)) {
		plan->shares_core = true;
		plan->regulator_cpu = plan->cores.at[0];
		return NULL;
	}
	if (CPU_COUNT(&plan->cpus.inherited) < 2 && !CPU_COUNT(&plan->config.cpus))
		return error_new(STATUS_MACHINE,
				 "let bbprof use two cores, or use --policy memguard",
				 "MemPol needs a core of its own, and there is only one");
	return error_new(STATUS_USAGE, "leave a core out of --cpu, or use --policy memguard",
			 "--cpu lists every core, and the regulator cannot regulate its own");
}

static struct error *assign_cores(struct regulation_plan *plan)
{
	const struct regulation_config *config = &plan->config;
	cpu_set_t taken = plan->subject_cpus = config->cpus;

	CPU_OR(&taken, &taken, &config->reserved);
	plan->regulator_cpu = config->regulator_cpu;
	/* Running threads keep their cores, so the scheduler finds the regulator a free one. */
	if (plan->subjects == SUBJECTS_ATTACHED) {
		plan->subject_cpus = plan->cpus.inherited;
		plan->cores = cpus_list(&plan->subject_cpus);
		return NULL;
	}
	if (plan->regulator_cpu != CPU_ANY)
		CPU_SET(plan->regulator_cpu, &taken);
	if (config->experiment == REGULATE_EXPERIMENT_ISOLATION) {
		cpu_set_t spare = spare_cores(plan, &taken);

		if (CPU_ISSET(plan->cpus.target, &taken))
			plan->cpus.target = cpus_fastest(&spare);
		if (plan->cpus.target == CPU_ANY)
			return error_new(STATUS_USAGE, "leave a core out of --cpu",
					 "no core is left for the program that is timed");
		CPU_SET(plan->cpus.target, &taken);
	}
	if (!CPU_COUNT(&plan->subject_cpus))
		TRY(choose_cores(plan, &taken));
	plan->cores = cpus_list(&plan->subject_cpus);
	CPU_OR(&taken, &taken, &plan->subject_cpus);
	return place_regulator(plan, &taken);
}

static uint64_t default_period_ns(const struct regulation_plan *plan)
{
	if (plan->config.policy == POLICY_MEMGUARD)
		return MEMGUARD_PERIOD_NS;
	if (plan->config.source != SOURCE_ROI)
		return EVENT_PERIOD_NS;
	return plan->subjects == SUBJECTS_PROGRAM && !plan->shares_core ? OWN_COUNT_PERIOD_NS :
									  STRESSOR_PERIOD_NS;
}

struct error *regulation_plan_init(struct regulation_plan *plan,
				   const struct regulation_config *config)
{
	TRY(regulation_config_check(config));
	plan->config = *config;
	plan->subjects = regulation_config_subjects(config);
	plan->cpus.threads = config->cpus;
	TRY(cpus_choose(&plan->cpus, CPU_ANY, CPU_ANY));
	TRY(cpus_check_usable(&plan->cpus, config->regulator_cpu));
	if (config->pid)
		TRY(attach_check(config->pid));
	if (config->cgroup)
		TRY(find_cgroup(plan));
	TRY(choose_source(plan));
	TRY(choose_policy(plan));
	TRY(assign_cores(plan));
	plan->covers_system = !scheduling_leaves_a_core(&plan->subject_cpus);
	plan->period_ns = config->periods_ns.count ?
				  config->periods_ns.at[0] :
				  MIN(default_period_ns(plan), config->burst_ns ?: UINT64_MAX);
	plan->full_per_s = xcalloc(plan->cores.count, sizeof(*plan->full_per_s));
	if (!config->experiment && config->budgets.count > 1 &&
	    config->budgets.count != regulation_plan_subject_count(plan))
		return error_new(STATUS_USAGE, "give one budget for all, or one for each core",
				 "there are %zu budgets for %s", config->budgets.count,
				 text_count(regulation_plan_subject_count(plan), "subject").text);
	return NULL;
}

void regulation_plan_deinit(struct regulation_plan *plan)
{
	vec_free(&plan->cores);
	free(plan->cgroup);
	free(plan->full_per_s);
}

size_t regulation_plan_subject_count(const struct regulation_plan *plan)
{
	if (plan->subjects == SUBJECTS_ATTACHED)
		return 1;
	return plan->subjects == SUBJECTS_PROGRAM && plan->config.policy == POLICY_MEMPOL ?
		       1 :
		       plan->cores.count;
}

double regulation_plan_rate(const struct regulation_plan *plan, const struct amount *amount,
			    size_t index)
{
	if (amount->unit != AMOUNT_SHARE)
		return amount->value;
	return fmin(fmax(round(amount->value * plan->full_per_s[index]), 1), BUDGET_MAX_PER_S);
}

struct error *regulation_plan_budgets(const struct regulation_plan *plan, double **budgets)
{
	const struct regulation_config *config = &plan->config;
	size_t count = regulation_plan_subject_count(plan);
	double global = regulation_plan_rate(plan, &config->global, 0), sum = 0;

	*budgets = xcalloc(count, sizeof(**budgets));
	for (size_t i = 0; i < count; i++) {
		(*budgets)[i] =
			config->budgets.count ?
				regulation_plan_rate(
					plan, &config->budgets.at[i % config->budgets.count], i) :
				global / (double)count;
		sum += (*budgets)[i];
	}
	if (global && sum > global * (1 + 1e-9))
		return error_new(STATUS_USAGE, "raise --global, or lower --budget",
				 "the cores' own budgets add up to more than the global one");
	return NULL;
}

static bool bind_model(struct model *model, const struct core_pmu *pmu)
{
	for (size_t i = 0; i < model->count; i++) {
		if (!pmu_is_core_event(&model->terms[i].event) ||
		    !pmu_bind(&model->terms[i].event, pmu))
			return false;
	}
	return true;
}

/*
 * Appends the models for the cores in @set, which are those of @pmu unless that is NULL. Each costs
 * a read for each thread and poll, so one stands for all of the cores where that is possible.
 */
static struct error *add_models(const struct regulation_plan *plan, const cpu_set_t *set,
				const struct core_pmu *pmu, core_model_list *models)
{
	cpu_list cpus AUTO_VEC = cpus_list(set);
	size_t first = models->count;
	bool is_uniform = true;

	vec_each(cpu, &cpus) {
		struct core_model entry = { .cpu = *cpu };

		TRY(regulation_plan_model(plan, *cpu, &entry.model));
		TRY(event_counter_prepare(&entry.model));
		vec_append(models, entry);
		is_uniform &= strcmp(entry.model.name, models->at[first].model.name) == 0;
	}
	if (!cpus.count || !is_uniform)
		return NULL;

	struct core_model all = { CPU_ANY, models->at[first].model };

	if (!pmu || bind_model(&all.model, pmu)) {
		models->count = first;
		vec_append(models, all);
	}
	return NULL;
}

struct error *regulation_plan_thread_models(const struct regulation_plan *plan,
					    core_model_list *models)
{
	core_pmu_list pmus AUTO_VEC = pmu_list_core_pmus();
	cpu_set_t online = cpus_online();
	struct model model;

	TRY(regulation_plan_model(plan, plan->cores.at[0], &model));
	/* A software event follows a thread to every core. */
	if (pmus.count < 2 ||
	    (plan->config.source == SOURCE_EVENT && !pmu_is_core_event(&model.terms->event)))
		return add_models(plan, &online, NULL, models);
	vec_each(pmu, &pmus) {
		CPU_AND(&pmu->cpus, &pmu->cpus, &online);
		TRY(add_models(plan, &pmu->cpus, pmu, models));
	}
	return NULL;
}

bool regulation_plan_stops_exactly(const struct regulation_plan *plan)
{
	return plan->subjects == SUBJECTS_STRESSORS && plan->config.source == SOURCE_ROI;
}
