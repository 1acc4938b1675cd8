#include "regulator/options.h"

#include "util/parse.h"

#define PERIOD_HELP "a time in whole microseconds up to 1s, such as 250us or 1ms"

static bool parse_period(const char *text, uint64_t *ns)
{
	return parse_duration(text, ns) && *ns <= NS_PER_S &&
	       (*ns < MEMPOL_MIN_PERIOD_NS || !(*ns % NS_PER_US));
}

const char *option_budgets(void *member, const char *text)
{
	struct regulation_config *config = member;
	bool valid = true;

	config->budgets.count = 0;
	for (char *word; (word = parse_next_name(&text)); free(word)) {
		struct amount amount = { 0 };

		valid &= amount_parse(word, &amount);
		vec_append(&config->budgets, amount);
	}
	return valid ? NULL : AMOUNT_HELP;
}

const char *option_periods(void *member, const char *text)
{
	struct regulation_config *config = member;
	bool valid = true;

	config->periods_ns.count = 0;
	for (char *word; (word = parse_next_name(&text)); free(word)) {
		uint64_t ns = 0;

		valid &= parse_period(word, &ns);
		vec_append(&config->periods_ns, ns);
	}
	return valid ? NULL : PERIOD_HELP;
}

static bool set_source(struct regulation_config *config, const char *text)
{
	config->event = text_starts_with(text, "event:") ? text + strlen("event:") : NULL;
	if (config->event) {
		config->source = SOURCE_EVENT;
		return *config->event;
	}
	return CHOOSE(config->source, text, source_names) && config->source != SOURCE_EVENT;
}

const char *option_source(void *member, const char *text)
{
	return set_source(member, text) ? NULL : "pmu|roi|event:NAME";
}

const char *option_burst(void *member, const char *text)
{
	struct regulation_config *config = member;

	return parse_period(text, &config->burst_ns) && config->burst_ns >= MEMPOL_MIN_PERIOD_NS ?
		       NULL :
		       "a time from 10us to 1s, such as 4ms";
}
