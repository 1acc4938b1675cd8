#include "trial/phases.h"

#include "ptrace/breakpoint.h"
#include "target/start_run.h"
#include "util/parse.h"

void phases_init(struct phases *phases, const char *names)
{
	for (char *name; (name = parse_next_name(&names));)
		vec_push(&phases->list, .name = name);
}

void phases_deinit(struct phases *phases)
{
	vec_each(phase, &phases->list) {
		free(phase->name);
		vec_free(&phase->location.match.entries);
		vec_free(&phase->entries);
	}
	vec_free(&phases->list);
	vec_free(&phases->open);
}

static struct phase *phase_at(const struct phases *phases, remote_addr address)
{
	vec_each(phase, &phases->list) {
		vec_each(entry, &phase->entries) {
			if (*entry == address)
				return phase;
		}
	}
	return NULL;
}

static struct error *set_traps(struct run *run, const struct phase *phase, bool armed)
{
	vec_each(entry, &phase->entries)
		TRY((armed ? breakpoint_arm : breakpoint_disarm)(&run->tracee, *entry));
	return NULL;
}

struct error *phases_locate(struct phases *phases, struct run *run)
{
	vec_each(phase, &phases->list)
		phase->entries.count = 0;
	vec_each(phase, &phases->list) {
		TRY(start_locate(run, phase->name, &phase->location, &phase->entries));
		vec_each(entry, &phase->entries) {
			if (run_has_trap(run, *entry) || phase_at(phases, *entry) != phase)
				return error_new(
					STATUS_USAGE,
					"name other functions that the measured one calls, each "
					"once",
					"\"%s\" cannot be a phase, since it is listed twice, or "
					"bbprof already has a breakpoint there",
					phase->name);
		}
		/*
		 * Arm the breakpoints early. The first write to code copies its page, which must
		 * happen before the page is cached.
		 */
		TRY(set_traps(run, phase, true));
	}
	return NULL;
}

/* Adds the time since the last charge to the innermost active phase, or to the rest. */
static void charge(struct phases *phases)
{
	const struct run *run = phases->run;
	double now_ns = target_elapsed_ns(run->target, &run->tracee.stopwatch);
	size_t index =
		phases->open.count ?
			(size_t)(phases->open.at[phases->open.count - 1].phase - phases->list.at) :
			phases->list.count;

	phases->times_ns[index] += now_ns - phases->charged_ns;
	phases->charged_ns = now_ns;
}

/* Starts a phase. Its entry is disarmed until it returns, so recursion costs no stops. */
static struct error *enter(struct phases *phases, struct phase *phase, const struct event *event)
{
	struct run *run = phases->run;
	struct return_site site;

	TRY(run_find_caller(run, event, &site));
	vec_push(&phases->open, phase, site.pc, run_relative_sp(run, site.sp));
	phase->called = true;
	TRY(set_traps(run, phase, false));
	return breakpoint_arm(&run->tracee, site.pc);
}

static struct error *leave(struct phases *phases)
{
	struct phase_call call = phases->open.at[--phases->open.count];
	bool needed = run_has_trap(phases->run, call.return_pc);

	vec_each(outer, &phases->open)
		needed |= outer->return_pc == call.return_pc;
	if (!needed)
		TRY(breakpoint_disarm(&phases->run->tracee, call.return_pc));
	return set_traps(phases->run, call.phase, true);
}

static struct error *on_trap(void *context, const struct event *event)
{
	struct phases *phases = context;
	struct run *run = phases->run;

	if (run_is_calling_thread(run, event)) {
		int64_t sp = run_relative_sp(run, arch_sp(&event->regs));
		struct phase *phase = phase_at(phases, event->address);

		charge(phases);
		while (phases->open.count &&
		       phases->open.at[phases->open.count - 1].return_sp <= sp)
			TRY(leave(phases));
		if (phase)
			TRY(enter(phases, phase, event));
	}
	if (run_has_trap(run, event->address) || !breakpoint_is_armed(&run->tracee, event->address))
		return NULL;
	return run_step_past(run, event);
}

struct error *phases_begin(struct phases *phases, struct run *run, double *times_ns)
{
	if (!phases->list.count)
		return NULL;
	phases->run = run;
	phases->client = (struct breakpoint_client){ on_trap, phases };
	phases->open.count = 0;
	phases->charged_ns = 0;
	phases->times_ns = times_ns;
	run->client = &phases->client;
	vec_each(phase, &phases->list)
		TRY(set_traps(run, phase, true));
	return NULL;
}

struct error *phases_end(struct phases *phases)
{
	if (!phases->list.count)
		return NULL;
	charge(phases);
	while (phases->open.count)
		TRY(leave(phases));
	vec_each(phase, &phases->list)
		TRY(set_traps(phases->run, phase, false));
	phases->run->client = NULL;
	return NULL;
}
