#include "regulator/options.h"

#include "util/parse.h"

#define PERIOD_HELP "a time in whole microseconds up to 1s, such as 250us or 1ms"

static bool parse_period(const char *text, uint64_t *ns)
{
	return parse_duration(text, ns) && *ns <= NS_PER_S &&
	       (*ns < MEMPOL_LEAST_PERIOD_NS || !(*ns % NS_PER_US));
}

static const char *set_budgets(struct mandate *mandate, const char *text)
{
	bool valid = true;

	mandate->budgets.count = 0;
	for (char *word; (word = parse_next_name(&text)); free(word)) {
		struct amount amount = { 0 };

		valid &= amount_parse(word, &amount);
		vec_append(&mandate->budgets, amount);
	}
	return valid ? NULL : AMOUNT_HELP;
}

static const char *set_periods(struct mandate *mandate, const char *text)
{
	bool valid = true;

	mandate->periods_ns.count = 0;
	for (char *word; (word = parse_next_name(&text)); free(word)) {
		uint64_t ns = 0;

		valid &= parse_period(word, &ns);
		vec_append(&mandate->periods_ns, ns);
	}
	return valid ? NULL : PERIOD_HELP;
}

static bool set_source(struct mandate *mandate, const char *text)
{
	mandate->event = text_starts_with(text, "event:") ? text + strlen("event:") : NULL;
	if (mandate->event) {
		mandate->source = SOURCE_EVENT;
		return *mandate->event;
	}
	return CHOOSE(mandate->source, text, source_names) && mandate->source != SOURCE_EVENT;
}

const char *option_regulate_set(struct mandate *mandate, const struct option_entry *entry,
				const char *text)
{
	switch (entry->id) {
	case OPT_BUDGET:
		return set_budgets(mandate, text);
	case OPT_GLOBAL:
		return amount_parse(text, &mandate->global) ? NULL : AMOUNT_HELP;
	case OPT_PERIOD:
		return set_periods(mandate, text);
	case OPT_BURST:
		return parse_period(text, &mandate->burst_ns) &&
				       mandate->burst_ns >= MEMPOL_LEAST_PERIOD_NS ?
			       NULL :
			       "a time from 10us to 1s, such as 4ms";
	case OPT_POLICY:
		return CHOOSE(mandate->policy, text, policy_names) ? NULL : entry->value;
	case OPT_SOURCE:
		return set_source(mandate, text) ? NULL : entry->value;
	case OPT_LIMITER:
		return CHOOSE(mandate->limiter, text, limiter_names) ? NULL : entry->value;
	case OPT_EXPERIMENT:
		return CHOOSE(mandate->study, text, study_names) && mandate->study ? NULL :
										     entry->value;
	case OPT_MODEL:
		mandate->model = text;
		return NULL;
	case OPT_REGULATOR_CPU:
		return cpus_parse_one(text, &mandate->regulator_cpu) ? NULL :
								       "the number of a core";
	case OPT_INTERFERE:
		mandate->stressed = true;
		return stress_parse(text, &mandate->stress) ? NULL : STRESS_HELP;
	case OPT_OP:
		return access_parse_ops(text, &mandate->ops) ? NULL : "a list of " ACCESS_OPS_HELP;
	default:
		return cpus_parse(text, &mandate->cpus) ? NULL : CPUS_HELP;
	}
}
