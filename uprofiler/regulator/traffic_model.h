/* A model estimates the lines that a core moves to and from memory, as a weighted sum of events. */
#pragma once

#include "platform/pmu.h"
#include "platform/topology.h"

#define MODEL_MAX_TERMS 6
#define MODEL_OWN "own"
#define MODEL_OTHER_SOURCES                                                                       \
	"without counters, \"bbprof regulate\" works with --source roi (stressors, and programs " \
	"from \"bbprof cc\") and with software events such as --source event:task-clock"

struct known_model {
	const char *name;
	const char *formula;
	const char *equation; /* its number in the paper on DynamIQ, or NULL */
};

/* Ends with a NULL name. */
extern const struct known_model model_table[];

/* Cores that share their models. The names of those start with its own, or with its parent's. */
struct model_family {
	const char *name, *parent;
	const char *single; /* the usual model for one counter */
	const char *several;
};

struct model {
	const char *name;
	size_t count;
	struct model_term {
		double weight;
		struct pmu_event event;
	} terms[MODEL_MAX_TERMS];
	double scale; /* bytes for each line, or 1 where the budget is in events */
};

/* The name of a model or a family, an equation's number, or a formula such as "a + 1/4*b". */
FALLIBLE model_parse(const char *text, bool single, struct model *model);
/* The usual one for that core. */
FALLIBLE model_of_core(int cpu, bool single, struct model *model);
/* Counts that event, and no bytes. */
FALLIBLE model_of_event(const char *name, struct model *model);
/* For the caller to free. */
char *model_formula(const struct model *model);

/* NULL if there is none. @board is what the device tree calls compatible, with commas. */
const struct model_family *model_family_of(const char *core_type, const char *cpuinfo,
					   const char *board);
const struct model_family *model_family_here(const struct core *core);
bool model_is_of(const struct known_model *model, const struct model_family *family);
