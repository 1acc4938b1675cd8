/* Every option: its name, its help and where its value goes. */
#pragma once

#include "cli/options.h"
#include "util/parse.h"

/* Those that have a letter are that letter. */
enum option_id {
	OPT_OPERAND = 1,
	OPT_OUTPUT = 'o',
	OPT_INPUT = 'i',
	OPT_SAMPLES = 'n',
	OPT_QUIET = 'q',
	OPT_VERBOSE = 'v',
	OPT_HELP = 'h',
	OPT_FORMAT = 256,
	OPT_VERSION,
	OPT_NO_PLOT,
	OPT_BACKEND,
	OPT_MODE,
	OPT_RESTART,
	OPT_APPEND,
	OPT_EXHAUSTIVE,
	OPT_REGIONS,
	OPT_CALL,
	OPT_CPU,
	OPT_EVICTOR_CPU,
	OPT_SEED,
	OPT_TIMEOUT,
	OPT_TIME_LIMIT,
	OPT_THEN,
	OPT_SHOW_OUTPUT,
	OPT_REVERSE,
	OPT_TOP,
	OPT_VIEW,
	OPT_POOL,
	OPT_REST,
	OPT_INTERFERE,
	OPT_INTERFERE_POOL,
	OPT_SWEEP, /* these three in the order of enum sweep */
	OPT_SWEEP_COLORS,
	OPT_SWEEP_SIZE,
	OPT_EXCLUSIVE,
	OPT_SIZE,
	OPT_BY,
	OPT_NO_ALLOCATIONS,
	OPT_LIST_CALLS,
	OPT_EVENTS,
	OPT_PHASES,
	OPT_RANK_BY,
	OPT_OP,
	OPT_PATTERN,
	OPT_STRIDE,
	OPT_CACHE,
	OPT_INTERFERE_PATTERN,
	OPT_INTERFERE_CACHE,
	OPT_INTERFERE_CPU,
	OPT_PACE,
	OPT_ENGINE,
	OPT_VECTORS,
	OPT_SLICE,
	OPT_SMALL_PAGES,
	OPT_ROI,
	OPT_ALL,
	OPT_NAIVE,
	OPT_SAMPLE,
	OPT_LIVE,
	OPT_INTERVAL,
	OPT_MEMBENCH,
	OPT_BUDGET,
	OPT_GLOBAL,
	OPT_POLICY,
	OPT_SOURCE,
	OPT_MODEL,
	OPT_PERIOD,
	OPT_LIMITER,
	OPT_BURST,
	OPT_REGULATOR_CPU,
	OPT_EXPERIMENT,
	OPT_NO_PROOF,
	OPT_THROTTLE,
	OPT_MAX_SLOWDOWN,
	OPT_INTENSITY,
	OPT_RATE,
	OPT_STEER,
	OPT_QUANTILE,
	OPT_PHASE,
	OPT_CONTROL,
	OPT_ACCESSES,
	OPT_BEST_EFFORT,
	OPT_BACKGROUND,
	OPT_COUNT,
};

struct option_entry {
	enum option_id id;
	enum option_group group;
	const char *name;
	const char *value; /* NULL for a flag; a|b|c for a choice */
	const char *help;
};

/* Ends with a NULL name. No command has two entries with one id. */
extern const struct option_entry option_entries[];

#define each_entry(entry) \
	for (const struct option_entry *entry = option_entries; entry->name; entry++)

/* Stores the index of @text among @names into @field, and is whether it has one. */
#define CHOOSE(field, text, names)                     \
	({                                             \
		int index = parse_choice(text, names); \
		(field) = index < 0 ? 0 : index;       \
		index >= 0;                            \
	})

/* Returns NULL, or what the option takes if @text is not that. */
const char *option_set_value(struct options *options, const struct option_entry *entry,
			     const char *text);
void option_set_flag(struct options *options, enum option_id id);
