#include "commands/inject/cpu_assignment.h"

#include "platform/topology.h"

static cpu_set_t without(const cpu_set_t *set, const cpu_set_t *taken)
{
	cpu_set_t left;

	CPU_XOR(&left, set, taken);
	CPU_AND(&left, &left, set);
	return left;
}

static struct error *seat_task(struct seats *seats, const struct brief *brief)
{
	struct cpus *cpus = &seats->cpus;
	int regulator = brief->regulation.regulator_cpu, cpu = brief->target.cpu;
	cpu_set_t taken = brief->cpus;

	cpus->threads = brief->target.thread_cpus;
	TRY(cpus_choose(cpus, cpu, CPU_ANY));
	TRY(cpus_check_usable(cpus, regulator));
	TRY(cpus_check_set(cpus, &taken));
	if (regulator != CPU_ANY)
		CPU_SET(regulator, &taken);

	cpu_set_t left = without(&cpus->inherited, &taken);
	cpu_list free AUTO_VEC = cpus_list(&left);

	if (cpu == CPU_ANY && CPU_ISSET(cpus->target, &taken) && free.count)
		cpus->target = free.at[free.count - 1];
	seats->task = cpus->threads;
	CPU_SET(cpus->target, &seats->task);
	for (int other = 0; other < CPU_SETSIZE; other++) {
		if (CPU_ISSET(other, &seats->task) && CPU_ISSET(other, &taken))
			return error_new(
				STATUS_USAGE,
				"leave the task's core out of --interfere-cpu and --regulator-cpu",
				"%s cannot run on the task's own core %d",
				other == regulator ? "the regulator" : "an injector", other);
	}
	return NULL;
}

/* A thread of the task's own core takes more than its memory, so it comes last. */
static cpu_list candidates(const struct seats *seats, const struct brief *brief,
			   const char *devices)
{
	cpu_set_t cluster = cores_cluster(devices, seats->cpus.target);
	int others[CPU_SETSIZE], count = cpus_others(&seats->cpus, others);
	cpu_list list = { 0 };

	for (int *cpu = others; cpu < others + count; cpu++) {
		bool fits = !brief->clusters ||
			    !!CPU_ISSET(*cpu, &cluster) == (brief->clusters == CLUSTERS_WITHIN);
		bool needed = list.count < (brief->stress.cores ?: 1);

		if (fits && !CPU_ISSET(*cpu, &seats->task) &&
		    *cpu != brief->regulation.regulator_cpu &&
		    (needed || !cpus_are_siblings(*cpu, seats->cpus.target)))
			vec_push(&list, *cpu);
	}
	return list;
}

static struct error *seat_injectors(struct seats *seats, const struct brief *brief,
				    const char *devices)
{
	static const char *const places[] = { [CLUSTERS_ANY] = "beside the task's",
					      [CLUSTERS_WITHIN] = "in the task's cluster",
					      [CLUSTERS_ACROSS] = "outside the task's cluster" };
	cpu_list list AUTO_VEC = candidates(seats, brief, devices);
	size_t wanted = brief->stress.cores;

	if (list.count < (wanted ?: 1)) {
		struct error *error =
			cpus_too_few("the injectors", wanted, places[brief->clusters], list.count);

		return brief->clusters ? error_hint(error, "give --interfere-cpu a list; \"lscpu "
							   "-e\" shows the cores") :
					 error;
	}

	bool spares = brief->control != CONTROL_VOLUNTARY && !brief->clusters && list.count > 1 &&
		      brief->regulation.regulator_cpu == CPU_ANY;

	for (size_t i = 0; i < (wanted ?: list.count - spares); i++)
		CPU_SET(list.at[i], &seats->injectors);
	return NULL;
}

struct error *seats_init(struct seats *seats, const struct brief *brief, const char *devices)
{
	TRY(seat_task(seats, brief));
	seats->injectors = brief->cpus;
	if (!CPU_COUNT(&seats->injectors))
		TRY(seat_injectors(seats, brief, devices));
	seats->list = cpus_list(&seats->injectors);
	seats->background = without(&seats->cpus.inherited, &seats->task);
	seats->background = without(&seats->background, &seats->injectors);
	if (!CPU_COUNT(&seats->background))
		seats->background = seats->injectors;
	return NULL;
}

void seats_deinit(struct seats *seats)
{
	vec_free(&seats->list);
}
