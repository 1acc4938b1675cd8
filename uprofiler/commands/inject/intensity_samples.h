/* How the task has responded to one intensity. */
#pragma once

#include "commands/inject/inject_ops.h"

enum stage {
	STAGE_ALONE,
	STAGE_SWEEP,
	STAGE_SEARCH,
	STAGE_CHECK,
	STAGE_STEER,
};

extern const char *const stage_names[];

struct response {
	enum stage stage;
	double intensity;
	double target_per_s, peak_per_s; /* or NAN */
	struct estimate per_s, runtime_ns, slowdown;
	double typical_ns, alone_typical_ns;
	double kept; /* the share of the runs within the bound */
	size_t runs;
};

typedef VEC(struct response) response_list;

/* Both doses have runs. */
struct response response_of(enum stage stage, const struct plant *plant, struct dose *dose,
			    struct dose *alone);
