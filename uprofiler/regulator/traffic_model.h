/* Estimates the cache lines that a core moves to and from memory, as a weighted sum of events. */
#pragma once

#include "platform/pmu.h"
#include "platform/topology.h"

#define MODEL_MAX_TERMS 6
/* The name of a model that the user gave as a formula or an event. */
#define MODEL_OWN "own"
#define MODEL_OTHER_SOURCES                                                                       \
	"without counters, \"bbprof regulate\" works with --source roi (stressors, and programs " \
	"from \"bbprof cc\" that it starts) and with software events such as --source "           \
	"event:task-clock"

struct known_model {
	const char *name;
	const char *formula;
	/* Its equation's number in the paper on regulation for DynamIQ, or NULL. */
	const char *equation;
	/* What stands in for the formula if there is only one counter, or NULL. */
	const char *reduced;
	double share; /* as in struct model, or 0 for 1 */
};

/* Ends with a NULL name. */
extern const struct known_model model_table[];

/* Core types that share models. The models' names start with the family's name or its parent's. */
struct model_family {
	const char *name, *parent;
	const char *single_counter; /* default model for one counter (MemGuard) */
	const char *multi_counter; /* default model for several counters (MemPol) */
};

struct model {
	const char *name;
	size_t count;
	struct model_term {
		double weight;
		struct pmu_event event;
	} terms[MODEL_MAX_TERMS];
	double scale; /* bytes for each line, or 1 where the budget is in events */
	/* The share of a read-modify-write stream's traffic that the model is meant to count. */
	double share;
	bool is_reduced; /* it lacks the event for prefetches, so as to fit one counter */
};

/*
 * Parses the name of a model or a family, an equation's number, or a formula such as "a + 1/4*b".
 * @single selects a family's model for one counter, and the reduced form of a model that has one.
 */
FALLIBLE model_parse(const char *text, bool single, struct model *model);
/* Finds the default model for @cpu. */
FALLIBLE model_of_core(int cpu, bool single, struct model *model);
/* Makes a model that counts the event @name itself, in events instead of bytes. */
FALLIBLE model_of_event(const char *name, struct model *model);
/* Returns the formula as model_parse() takes it. The caller frees it. */
char *model_formula(const struct model *model);

/*
 * Returns the family of a core type, or NULL. @board is the device tree's "compatible" property,
 * with commas in place of its NUL bytes.
 */
const struct model_family *model_family_of(const char *core_type, const char *cpuinfo,
					   const char *board);
const struct model_family *model_family_here(const struct core *core);
bool model_is_of(const struct known_model *model, const struct model_family *family);
