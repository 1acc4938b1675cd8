#include "commands/migrate/interference.h"

/* The neighbor runs this long before the first call, to get past its start, and before each other.
 */
#define NEIGHBOR_START_NS (300 * NS_PER_MS)
#define NEIGHBOR_LEAD_NS (5 * NS_PER_MS)

static void stop(struct interference *interference)
{
	if (!interference->is_running)
		return;
	if (interference->spec.neighbor)
		supervised_command_pause(&interference->neighbor, true);
	if (interference->stress.count)
		stress_stop(&interference->stress);
	interference->is_running = false;
}

/* This follows the placement, so that the interference has run equally long at every call. */
static void before_call(void *context)
{
	struct interference *interference = context;

	if (interference->is_running)
		return;
	interference->is_running = true;
	if (interference->stress.count)
		stress_start(&interference->stress, &interference->load);
	if (interference->spec.neighbor) {
		supervised_command_pause(&interference->neighbor, false);
		clock_sleep_until(clock_now_ns() + (interference->neighbor_has_started ?
							    NEIGHBOR_LEAD_NS :
							    NEIGHBOR_START_NS));
		interference->neighbor_has_started = true;
	}
	if (interference->spec.shares_core)
		stop(interference);
}

static struct error *after_trial(void *context)
{
	struct interference *interference = context;

	stop(interference);

	struct error *error = supervised_command_check(&interference->neighbor);

	if (!error || error->cause != CAUSE_EXITED)
		return error;
	interference->neighbor_has_ended = true;
	return error_because(CAUSE_TIME_LIMIT, error_hint(error, NEIGHBOR_ENDED_HINT));
}

static struct error *prepare_neighbor(struct interference *interference,
				      const struct target *target)
{
	const struct cpus *cpus = &target->scheduling.cpus;
	int others[CPU_SETSIZE] = { cpus->target };
	int count = interference->spec.shares_core ? 1 : cpus_others(cpus, others);

	if (!count)
		return error_new(STATUS_MACHINE, "add --share-core, or allow a second core",
				 "there is no core for the neighbor beside the target's");
	while (count--)
		CPU_SET(others[count], &interference->neighbor_cpus);
	supervised_command_init(&interference->neighbor, "neighbor", interference->spec.neighbor,
				target->spec.startup, target->spec.show_output);
	interference->neighbor.child.cpus = &interference->neighbor_cpus;
	interference->neighbor.is_pausable = true;
	return supervised_command_start(&interference->neighbor, NULL);
}

struct error *interference_init(struct interference *interference,
				const struct interference_spec *spec, const struct target *target)
{
	int cpu = target->scheduling.cpus.target;

	interference->spec = *spec;
	interference->disturbance = (struct disturbance){ before_call, after_trial, interference };
	if (spec->neighbor)
		TRY(prepare_neighbor(interference, target));
	if (!spec->has_stressors)
		return NULL;
	if (!spec->shares_core)
		return stress_init(&interference->stress, &target->scheduling.cpus, &spec->stress);
	TRY(access_check_op(spec->stress.op, walk_widest_vectors()));
	return stress_init_on(&interference->stress, &(cpu_list){ &cpu, .count = 1 });
}

void interference_deinit(struct interference *interference)
{
	stress_deinit(&interference->stress);
	supervised_command_deinit(&interference->neighbor);
}

const struct disturbance *interference_for_trial(struct interference *interference,
						 struct stress_load load)
{
	interference->load = load;
	return &interference->disturbance;
}
