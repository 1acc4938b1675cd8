/* The load beside the task, whose intensity can be changed at any time: stressors, or a command. */
#pragma once

#include "commands/inject/cpu_assignment.h"
#include "commands/inject/supervised_command.h"
#include "stress/stressor_set.h"

/* All zeroes until injectors_init(). */
struct injectors {
	const struct inject_config *config;
	enum control control; /* the one in use */
	struct stressor_set stressors;
	struct supervised_command supervised;

	struct amount no_budget;
	struct regulation_plan plan;
	struct regulate_run round;
	bool regulating;
	struct budget_control own_budget_control, *budget_control;
	double full_per_s; /* of all, in the unit of the regulator's source */
	struct history_mark freed; /* when they were last let go, or zeroes if they are limited */
};

/* Starts a command, but no thread yet. The caller is not pinned. */
FALLIBLE injectors_init(struct injectors *injectors, const struct inject_config *config,
			const struct cpu_assignment *assignment, warning_list *warnings);
/* Starts them under one @control, or changes to it. Leaves them at intensity 0. */
FALLIBLE injectors_start(struct injectors *injectors, const struct cpu_assignment *assignment,
			 enum control control);
void injectors_deinit(struct injectors *injectors);

void injectors_set(struct injectors *injectors, double intensity);
/* Waits until they follow the last intensity. Under regulation a period has then just begun. */
FALLIBLE injectors_settle(struct injectors *injectors);
/* In bytes, or in events for a command that is counted so. */
struct history_mark injectors_count(const struct injectors *injectors);
bool injectors_count_bytes(const struct injectors *injectors);
/* Whether they run on until the regulator next looks. */
bool injectors_overshoot(const struct injectors *injectors);
/* About how long they take to go once through accesses and rest. */
uint64_t injectors_cycle_ns(const struct injectors *injectors, double intensity);
/* What an intensity means under each control, and NAN under the other. */
double injectors_idles(const struct injectors *injectors, double intensity);
double injectors_budget_per_s(const struct injectors *injectors, double intensity);
