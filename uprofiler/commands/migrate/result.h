/* The result of migrate: the call's time under each placement, alone and beside stressors. */
#pragma once

#include "experiment/top_pages.h"
#include "plan/plan_record.h"

enum sweep {
	SWEEP_NONE,
	SWEEP_PAGES,
	SWEEP_COLORS,
	SWEEP_SIZE,
};

/* Ends with NULL. */
extern const char *const sweep_names[];

struct scenario_record {
	int64_t pages;
	char *pool;
	bool interfered;
	struct estimate runtime_ns, max_ns;
	double median_ns, p99_ns; /* NAN in a result from before they were kept */
	/*
	 * The change from no placement beside the same stressors. For a baseline with stressors, it
	 * is the change from solo, the scenario without placement or stressors.
	 */
	struct estimate change;
	bool significant;
	char *moved; /* whose pages were moved: "target", "stressors" or NULL */
	char *rest, *interfere_pool; /* or NULL */
	int64_t stressor_bytes;
	int64_t colors;
	int64_t unmoved_pages;
	int64_t samples;
	int64_t objects; /* how many objects a plan has placed, or 0 if pages were chosen */
};

/* What one object gains from huge pages. */
struct gain_record {
	char *name;
	int64_t bytes;
	struct estimate speedup;
	bool chosen;
};

typedef VEC(struct gain_record) gain_list;

/* A placement that a search has considered. */
struct candidate_record {
	char *pool, *rest; /* @rest may be NULL */
	struct estimate speedup; /* NAN if it was not tried */
	char *obstacle; /* why it was not tried, or NULL */
};

/* The strings that are direct members may be NULL. */
struct migrate_result {
	struct result head;
	struct method method;
	VEC(struct scenario_record) scenarios;
	unmoved_list unmoved;
	char *verdict, *summary;
	char *sweep;
	char *stressor_op;
	int64_t stressors;
	char *color_conflict;
	char *neighbor;
	bool shares_core;
	object_list objects; /* by the time that the interference adds through each */
	int64_t budget_bytes; /* as --budget gave it, or 0 */
	gain_list gains;
	VEC(struct candidate_record) candidates;
	struct plan plan; /* zeroed if nothing has helped */
	char *plan_summary; /* NULL in a result from before there were plans */
};

extern const struct result_kind migrate_kind;

enum sweep result_sweep(const struct migrate_result *result);
/* Returns whether @scenario has no placement. It may still have stressors. */
bool scenario_is_baseline(const struct scenario_record *scenario);
/* Returns what was placed where, for the caller to free. */
char *scenario_name(const struct scenario_record *scenario);

void migrate_describe(struct view *view, const struct result *head);
void migrate_add_plot(struct view *view, const struct migrate_result *result);
/* Adds what the result says of a plan, and of the objects and pools that were tried for it. */
void migrate_add_plan(struct view *view, const struct migrate_result *result);
