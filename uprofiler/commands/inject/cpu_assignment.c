#include "commands/inject/cpu_assignment.h"

#include "platform/topology.h"

static cpu_set_t cpu_set_minus(const cpu_set_t *set, const cpu_set_t *taken)
{
	cpu_set_t left;

	CPU_XOR(&left, set, taken);
	CPU_AND(&left, &left, set);
	return left;
}

static struct error *assign_task(struct cpu_assignment *assignment,
				 const struct inject_config *config)
{
	struct cpus *cpus = &assignment->cpus;
	int regulator = config->regulation.regulator_cpu, cpu = config->target.cpu;
	cpu_set_t taken = config->cpus;

	cpus->threads = config->target.thread_cpus;
	TRY(cpus_choose(cpus, cpu, CPU_ANY));
	TRY(cpus_check_usable(cpus, regulator));
	TRY(cpus_check_set(cpus, &taken));
	if (regulator != CPU_ANY)
		CPU_SET(regulator, &taken);

	cpu_set_t left = cpu_set_minus(&cpus->inherited, &taken);

	if (cpu == CPU_ANY && CPU_ISSET(cpus->target, &taken) && CPU_COUNT(&left))
		cpus->target = cpus_fastest(&left);
	assignment->task = cpus->threads;
	CPU_SET(cpus->target, &assignment->task);
	for (int other = 0; other < CPU_SETSIZE; other++) {
		if (CPU_ISSET(other, &assignment->task) && CPU_ISSET(other, &taken))
			return error_new(
				STATUS_USAGE,
				"leave the task's core out of --interfere-cpu and --regulator-cpu",
				"%s cannot run on the task's own core %d",
				other == regulator ? "the regulator" : "an injector", other);
	}
	return NULL;
}

/*
 * Returns the cores that the injectors may use, best first. An SMT sibling of the task's core
 * competes for more than memory, so it is listed only if there are too few other cores.
 */
static cpu_list candidates(const struct cpu_assignment *assignment,
			   const struct inject_config *config)
{
	cpu_set_t cluster = cores_cluster(CORES_DEVICES, assignment->cpus.target);
	int others[CPU_SETSIZE], count = cpus_others(&assignment->cpus, others);
	cpu_list list = { 0 };

	for (int *cpu = others; cpu < others + count; cpu++) {
		bool fits = !config->clusters ||
			    !!CPU_ISSET(*cpu, &cluster) == (config->clusters == CLUSTERS_WITHIN);
		bool needed = list.count < (config->stress.cores ?: 1);

		if (fits && !CPU_ISSET(*cpu, &assignment->task) &&
		    *cpu != config->regulation.regulator_cpu &&
		    (needed || !cpus_are_siblings(*cpu, assignment->cpus.target)))
			vec_push(&list, *cpu);
	}
	return list;
}

static struct error *assign_injectors(struct cpu_assignment *assignment,
				      const struct inject_config *config)
{
	static const char *const places[] = { [CLUSTERS_ANY] = "beside the task's",
					      [CLUSTERS_WITHIN] = "in the task's cluster",
					      [CLUSTERS_ACROSS] = "outside the task's cluster" };
	cpu_list list AUTO_VEC = candidates(assignment, config);
	size_t wanted = config->stress.cores;

	if (list.count < (wanted ?: 1)) {
		struct error *error =
			cpus_too_few("the injectors", wanted, places[config->clusters], list.count);

		return config->clusters ? error_hint(error, "give --interfere-cpu a list; \"lscpu "
							    "-e\" shows the cores") :
					  error;
	}

	bool keep_spare = config->control != CONTROL_VOLUNTARY && !config->clusters &&
			  list.count > 1 && config->regulation.regulator_cpu == CPU_ANY;

	for (size_t i = 0; i < (wanted ?: list.count - keep_spare); i++)
		CPU_SET(list.at[i], &assignment->injectors);
	return NULL;
}

struct error *cpu_assignment_init(struct cpu_assignment *assignment,
				  const struct inject_config *config)
{
	TRY(assign_task(assignment, config));
	assignment->injectors = config->cpus;
	if (!CPU_COUNT(&assignment->injectors))
		TRY(assign_injectors(assignment, config));
	assignment->list = cpus_list(&assignment->injectors);
	assignment->background = cpu_set_minus(&assignment->cpus.inherited, &assignment->task);
	assignment->background = cpu_set_minus(&assignment->background, &assignment->injectors);
	if (!CPU_COUNT(&assignment->background))
		assignment->background = assignment->injectors;
	return NULL;
}

void cpu_assignment_deinit(struct cpu_assignment *assignment)
{
	vec_free(&assignment->list);
}
