#include "regulator/regulation_plan.h"

#include <math.h>
#include <sys/param.h>

#include "instrument/detect.h"
#include "platform/module_client.h"

#define MEMGUARD_PERIOD_NS NS_PER_MS
/* Reading a perf event interrupts its core, and reading a program's own count does not. */
#define EVENT_PERIOD_NS NS_PER_MS
#define OWN_COUNT_PERIOD_NS (25 * NS_PER_US)
#define STRESSOR_PERIOD_NS (250 * NS_PER_US)

struct error *setup_model(const struct setup *setup, int cpu, struct model *model)
{
	const struct mandate *mandate = &setup->mandate;
	bool single = mandate->policy == POLICY_MEMGUARD;

	if (mandate->source == SOURCE_EVENT)
		return model_of_event(mandate->event, model);
	if (mandate->model)
		return model_parse(mandate->model, single, model);
	return model_of_core(cpu, single, model);
}

static bool succeeds(struct error *error)
{
	error_free(error);
	return !error;
}

static struct error *check_counters(const struct setup *setup)
{
	CLEANUP(odometer_deinit) struct odometer odometer = { 0 };
	struct model model;

	TRY(setup_model(setup, setup->cpus.target, &model));
	return odometer_add(&odometer, &model, ODOMETER_SELF, setup->cpus.target);
}

static struct error *check_program(const struct setup *setup, enum presence *presence)
{
	const struct child_spec *child = &setup->mandate.child;
	CLEANUP(program_deinit) struct program program;

	TRY(program_init(&program, child->program, child->args, child->inheritance));
	TRY(program_check_traceable(&program));
	*presence = presence_in(program.path);
	return NULL;
}

static struct error *choose_source(struct setup *setup)
{
	struct mandate *mandate = &setup->mandate;
	enum presence presence = PRESENCE_NONE;

	if (mandate->child.program)
		TRY(check_program(setup, &presence));
	if (mandate->source == SOURCE_AUTO) {
		bool counts_itself = setup->subjects == SUBJECTS_STRESSORS ||
				     presence == PRESENCE_CERTAIN || CPU_COUNT(&mandate->reserved);
		bool may_differ = !mandate->model && mandate->policy != POLICY_MEMGUARD;

		mandate->source = counts_itself && may_differ && !succeeds(check_counters(setup)) ?
					  SOURCE_ROI :
					  SOURCE_PMU;
	}
	if (mandate->source == SOURCE_ROI && setup->subjects == SUBJECTS_PROGRAM && !presence &&
	    !mandate->no_proof)
		return error_new(STATUS_USAGE,
				 "build it with \"bbprof cc --all\", or use another --source",
				 "%s has not been through the pass, so nothing would limit it",
				 mandate->child.program);
	return NULL;
}

static struct error *check_memguard(const struct setup *setup)
{
	AUTO_CLOSE int fd = -1;
	struct model model;

	TRY(module_open(&fd));
	TRY(setup_model(setup, setup->cpus.target, &model));
	if (model.count > 1)
		return error_new(STATUS_USAGE, "use --policy mempol, or --model with one event",
				 "MemGuard works with one counter, and the model %s needs %zu",
				 model.name, model.count);
	if (model.terms->event.levels == PMU_KERNEL)
		return error_new(STATUS_USAGE, "use --policy mempol",
				 "MemGuard cannot count the kernel alone, as \"%s\" asks",
				 model.terms->event.name);
	return NULL;
}

/* MemGuard needs no core of its own, but takes a program's whole cores. */
static struct error *choose_policy(struct setup *setup)
{
	struct mandate *mandate = &setup->mandate;
	bool may_guard = setup->subjects == SUBJECTS_CORES && !mandate_needs_mempol(mandate);

	if (mandate->policy != POLICY_AUTO)
		return mandate->policy == POLICY_MEMGUARD ? check_memguard(setup) : NULL;
	vec_each(period_ns, &mandate->periods_ns)
		may_guard &= *period_ns >= MEMGUARD_LEAST_PERIOD_NS;
	mandate->policy = POLICY_MEMGUARD;
	if (!may_guard || !succeeds(check_memguard(setup)))
		mandate->policy = POLICY_MEMPOL;
	return NULL;
}

/* The first usable core outside @taken that shares no first cache with them, or any, or CPU_ANY. */
static int spare_core(const struct setup *setup, const cpu_set_t *taken)
{
	cpu_list usable AUTO_VEC = cpus_list(&setup->cpus.inherited),
			others AUTO_VEC = cpus_list(taken);
	int spare = CPU_ANY;

	vec_each(cpu, &usable) {
		bool apart = true;

		if (CPU_ISSET(*cpu, taken))
			continue;
		vec_each(other, &others)
			apart &= !cpus_are_siblings(*cpu, *other);
		if (apart)
			return *cpu;
		spare = spare == CPU_ANY ? *cpu : spare;
	}
	return spare;
}

/* How many cores the subjects get if none are named, or 0 for all that are left. */
static size_t wanted_cores(const struct setup *setup)
{
	const struct mandate *mandate = &setup->mandate;

	if (setup->subjects == SUBJECTS_PROGRAM)
		return mandate->policy == POLICY_MEMGUARD;
	return mandate->stress.cores ?: mandate->study && mandate->study != STUDY_ISOLATION;
}

/* @taken has the cores that are not for the subjects. */
static struct error *choose_cores(struct setup *setup, const cpu_set_t *taken)
{
	const struct mandate *mandate = &setup->mandate;
	size_t wanted = wanted_cores(setup);
	cpu_list left AUTO_VEC = { 0 };

	for (int cpu = CPU_SETSIZE; cpu--;) {
		if (CPU_ISSET(cpu, &setup->cpus.inherited) && !CPU_ISSET(cpu, taken))
			vec_push(&left, cpu);
	}
	if (!left.count || wanted > left.count)
		return error_new(STATUS_MACHINE, "let bbprof use more cores, or ask for fewer",
				 "this needs %s, and there %s %zu to spare",
				 text_count(wanted ?: 1, "more core").text,
				 left.count == 1 ? "is" : "are", left.count);

	bool spares = mandate->policy == POLICY_MEMPOL && mandate->regulator_cpu == CPU_ANY &&
		      left.count > 1;

	for (size_t i = 0; i < (wanted ?: left.count - spares); i++)
		CPU_SET(left.at[i], &setup->set);
	return NULL;
}

static struct error *place_regulator(struct setup *setup, const cpu_set_t *taken)
{
	if (setup->regulator_cpu == CPU_ANY)
		setup->regulator_cpu = spare_core(setup, taken);
	if (setup->regulator_cpu != CPU_ANY || setup->mandate.policy == POLICY_MEMGUARD)
		return NULL;
	if (setup->subjects == SUBJECTS_STRESSORS || CPU_COUNT(&setup->mandate.reserved)) {
		setup->crowded = true;
		setup->regulator_cpu = setup->cores.at[0];
		return NULL;
	}
	if (CPU_COUNT(&setup->cpus.inherited) < 2 && !CPU_COUNT(&setup->mandate.cpus))
		return error_new(STATUS_MACHINE,
				 "let bbprof use two cores, or use --policy memguard",
				 "MemPol needs a core of its own, and there is only one");
	return error_new(STATUS_USAGE, "leave a core out of --cpu, or use --policy memguard",
			 "--cpu lists every core, and the regulator cannot regulate its own");
}

static struct error *place(struct setup *setup)
{
	const struct mandate *mandate = &setup->mandate;
	cpu_set_t taken = setup->set = mandate->cpus;

	CPU_OR(&taken, &taken, &mandate->reserved);
	setup->regulator_cpu = mandate->regulator_cpu;
	if (setup->regulator_cpu != CPU_ANY)
		CPU_SET(setup->regulator_cpu, &taken);
	if (mandate->study == STUDY_ISOLATION) {
		if (CPU_ISSET(setup->cpus.target, &taken))
			setup->cpus.target = spare_core(setup, &taken);
		if (setup->cpus.target == CPU_ANY)
			return error_new(STATUS_USAGE, "leave a core out of --cpu",
					 "no core is left for the victim");
		CPU_SET(setup->cpus.target, &taken);
	}
	if (!CPU_COUNT(&setup->set))
		TRY(choose_cores(setup, &taken));
	setup->cores = cpus_list(&setup->set);
	CPU_OR(&taken, &taken, &setup->set);
	return place_regulator(setup, &taken);
}

static uint64_t usual_period_ns(const struct setup *setup)
{
	if (setup->mandate.policy == POLICY_MEMGUARD)
		return MEMGUARD_PERIOD_NS;
	if (setup->mandate.source != SOURCE_ROI)
		return EVENT_PERIOD_NS;
	return setup->subjects == SUBJECTS_PROGRAM && !setup->crowded ? OWN_COUNT_PERIOD_NS :
									STRESSOR_PERIOD_NS;
}

struct error *setup_init(struct setup *setup, const struct mandate *mandate)
{
	TRY(mandate_check(mandate));
	setup->mandate = *mandate;
	setup->subjects = mandate_subjects(mandate);
	setup->cpus.threads = mandate->cpus;
	TRY(cpus_choose(&setup->cpus, CPU_ANY, CPU_ANY));
	TRY(cpus_check_usable(&setup->cpus, mandate->regulator_cpu));
	TRY(choose_source(setup));
	TRY(choose_policy(setup));
	TRY(place(setup));
	setup->period_ns = mandate->periods_ns.count ?
				   mandate->periods_ns.at[0] :
				   MIN(usual_period_ns(setup), mandate->burst_ns ?: UINT64_MAX);
	setup->full_per_s = xcalloc(setup->cores.count, sizeof(*setup->full_per_s));
	if (!mandate->study && mandate->budgets.count > 1 &&
	    mandate->budgets.count != setup_subject_count(setup))
		return error_new(STATUS_USAGE, "give one budget for all, or one for each core",
				 "there are %zu budgets for %s", mandate->budgets.count,
				 text_count(setup_subject_count(setup), "subject").text);
	return NULL;
}

void setup_deinit(struct setup *setup)
{
	vec_free(&setup->cores);
	free(setup->full_per_s);
}

size_t setup_subject_count(const struct setup *setup)
{
	return setup->subjects == SUBJECTS_PROGRAM && setup->mandate.policy == POLICY_MEMPOL ?
		       1 :
		       setup->cores.count;
}

double setup_rate(const struct setup *setup, const struct amount *amount, size_t index)
{
	if (amount->unit != AMOUNT_SHARE)
		return amount->value;
	return fmin(fmax(round(amount->value * setup->full_per_s[index]), 1), BUDGET_MOST_PER_S);
}

struct error *setup_budgets(const struct setup *setup, double **budgets)
{
	const struct mandate *mandate = &setup->mandate;
	size_t count = setup_subject_count(setup);
	double global = setup_rate(setup, &mandate->global, 0), sum = 0;

	*budgets = xcalloc(count, sizeof(**budgets));
	for (size_t i = 0; i < count; i++) {
		(*budgets)[i] =
			mandate->budgets.count ?
				setup_rate(setup, &mandate->budgets.at[i % mandate->budgets.count],
					   i) :
				global / (double)count;
		sum += (*budgets)[i];
	}
	if (global && sum > global * (1 + 1e-9))
		return error_new(STATUS_USAGE, "raise --global, or lower --budget",
				 "the cores' own budgets add up to more than the global one");
	return NULL;
}

bool setup_is_uniform(const struct setup *setup)
{
	struct core first = core_read(CORES_DEVICES, setup->cores.at[0]);

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &setup->cpus.inherited) && !CPU_ISSET(cpu, &setup->set))
			continue;

		struct core core = core_read(CORES_DEVICES, cpu);

		if (!cores_are_alike(&first, &core))
			return false;
	}
	return true;
}

bool setup_stops_exactly(const struct setup *setup)
{
	return setup->subjects == SUBJECTS_STRESSORS && setup->mandate.source == SOURCE_ROI;
}
