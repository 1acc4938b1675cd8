/* The load that runs beside the task: stressors or a command, at an adjustable intensity. */
#pragma once

#include "commands/inject/cpu_assignment.h"
#include "regulator/supervised_command.h"
#include "stress/stressor_set.h"

/* All zeroes until injectors_init(). */
struct injectors {
	const struct inject_config *config;
	enum control control; /* the control in use */
	struct stressor_set stressors;
	struct supervised_command supervised;

	struct amount unlimited_budget;
	struct regulation_plan plan;
	struct regulate_run run;
	bool regulating;
	struct budget_control own_budget_control, *budget_control;
	/* Full speed of all injectors together, in the unit of the regulator's source. */
	double full_per_s;
	/* When the limit was last lifted, or zeroes while it applies. */
	struct history_sample unthrottled_since;
};

/* Starts the best-effort command, if any, but no threads. The caller must not be pinned yet. */
FALLIBLE injectors_init(struct injectors *injectors, const struct inject_config *config,
			const struct cpu_assignment *assignment, warning_list *warnings);
/* Starts the injectors under @control, or switches them to it. Leaves them at intensity 0. */
FALLIBLE injectors_start(struct injectors *injectors, const struct cpu_assignment *assignment,
			 enum control control);
void injectors_deinit(struct injectors *injectors);

void injectors_set(struct injectors *injectors, double intensity);
/* Waits until the last intensity has taken effect. Under regulation, a period has just begun. */
FALLIBLE injectors_settle(struct injectors *injectors);
/* Returns the time and the amount injected so far: bytes, or events if a command is counted so. */
struct history_sample injectors_count(const struct injectors *injectors);
bool injectors_count_bytes(const struct injectors *injectors);
/* Returns whether the injectors run past their budget until the regulator's next poll. */
bool injectors_overshoot(const struct injectors *injectors);
/* Returns roughly how long one cycle of accesses and idling takes. */
uint64_t injectors_cycle_ns(const struct injectors *injectors, double intensity);
/* Returns the idle instructions C for @intensity, or NAN unless the control is voluntary. */
double injectors_idles(const struct injectors *injectors, double intensity);
/* Returns the budget for @intensity, or NAN unless the control is regulated. */
double injectors_budget_per_s(const struct injectors *injectors, double intensity);
