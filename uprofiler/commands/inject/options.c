#include "commands/inject/options.h"

#include "bbprof/throttle.h"

#define MOST_BOUND 10
#define MOST_LEVELS 1000

static bool parse_intensity(const char *text, struct level *level)
{
	struct bbprof_throttle throttle;

	if (bbprof_throttle_parse(text, &throttle)) {
		level->accesses = (uint32_t)throttle.accesses;
		level->value =
			(double)throttle.accesses / (double)(throttle.accesses + throttle.idles);
	} else if (!parse_percent(text, &level->value) && !parse_real(text, &level->value)) {
		return false;
	}
	return level->value >= LEAST_INTENSITY && level->value <= 1;
}

static bool parse_target(const char *text, struct level *level)
{
	level->kind = text_ends_with(text, "%") ? LEVEL_SHARE : LEVEL_BYTES_PER_S;
	if (level->kind == LEVEL_SHARE)
		return parse_percent(text, &level->value) && level->value > 0 && level->value <= 1;
	return strcasestr(text, "B/s") && parse_rate(text, &level->value);
}

static bool add_levels(struct brief *brief, const char *text,
		       bool (*parse)(const char *, struct level *))
{
	bool valid = true;

	for (char *word; (word = parse_next_name(&text)); free(word)) {
		struct level level = { .kind = LEVEL_INTENSITY };

		valid &= parse(word, &level);
		vec_append(&brief->levels, level);
	}
	return valid && brief->levels.count <= MOST_LEVELS;
}

/* A bare 0.1 could mean 10% or 0.1%. */
static bool parse_bound(const char *text, double *bound)
{
	if (parse_real(text, bound))
		*bound = *bound >= 1 ? *bound / 100 : 0;
	else if (!parse_percent(text, bound))
		return false;
	return *bound > 0 && *bound <= MOST_BOUND;
}

/* A quantile is at least a half, so 95 and 0.95 can each mean only one thing. */
static bool parse_quantile(const char *text, double *quantile)
{
	if (!parse_real(text, quantile))
		return parse_percent(text, quantile);
	*quantile /= *quantile > 1 ? 100 : 1;
	return true;
}

static bool parse_order(const char *text, bool *random)
{
	static const char *const orders[] = { "sequential", "random", NULL };

	return CHOOSE(*random, text, orders);
}

static const char *set_injectors(struct brief *brief, const struct option_entry *entry,
				 const char *text)
{
	static const char *const clusters[] = { "all", "within", "across", NULL };

	switch (entry->id) {
	case OPT_INTERFERE:
		brief->stress_given = true;
		return stress_parse(text, &brief->stress) ? NULL : STRESS_HELP;
	case OPT_INTERFERE_PATTERN:
		brief->stress_given = true;
		return parse_order(text, &brief->stress_random) ? NULL : entry->value;
	case OPT_INTERFERE_CPU:
		CPU_ZERO(&brief->cpus);
		return CHOOSE(brief->clusters, text, clusters) || cpus_parse(text, &brief->cpus) ?
			       NULL :
			       "within, across, or " CPUS_HELP;
	case OPT_CONTROL:
		return CHOOSE(brief->control, text, control_names) ? NULL : entry->value;
	case OPT_ACCESSES:
		return parse_integer(text, 1, BBPROF_MOST_ACCESSES, &brief->accesses) ?
			       NULL :
			       "a number from 1 to 1024";
	default:
		*(entry->id == OPT_BACKGROUND ? &brief->background : &brief->best_effort) = text;
		return *text ? NULL : "a shell command";
	}
}

const char *option_inject_set(struct brief *brief, const struct option_entry *entry,
			      const char *text)
{
	switch (entry->id) {
	case OPT_MAX_SLOWDOWN:
		return parse_bound(text, &brief->bound) ?
			       NULL :
			       "a percentage above 0% and up to 1000%, such as 10%";
	case OPT_QUANTILE:
		return parse_quantile(text, &brief->quantile) && brief->quantile >= 0.5 &&
				       brief->quantile <= 0.9999 ?
			       NULL :
			       "a percentage from 50% to 99.99%";
	case OPT_INTENSITY:
		return add_levels(brief, text, parse_intensity) ?
			       NULL :
			       "up to 1000 intensities from 0.00001 to 1, as in 0.01, 1% or 1:99 "
			       "(A:C)";
	case OPT_RATE:
		return add_levels(brief, text, parse_target) ?
			       NULL :
			       "up to 1000 bandwidths such as 500MB/s, or shares of full speed up "
			       "to 100%";
	case OPT_PHASE:
	case OPT_SIZE:
		return parse_size(text, entry->id == OPT_PHASE ? &brief->phase_bytes :
								 &brief->walk_bytes) ?
			       NULL :
			       "a size, such as 32K or 64M";
	case OPT_PATTERN:
		brief->pattern_given = true;
		return parse_order(text, &brief->random) ? NULL : entry->value;
	default:
		return set_injectors(brief, entry, text);
	}
}
