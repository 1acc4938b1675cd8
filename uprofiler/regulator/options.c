#include "regulator/options.h"

#include "util/parse.h"

#define PERIOD_HELP "a time in whole microseconds up to 1s, such as 250us or 1ms"

static bool parse_period(const char *text, uint64_t *ns)
{
	return parse_duration(text, ns) && *ns <= NS_PER_S &&
	       (*ns < MEMPOL_LEAST_PERIOD_NS || !(*ns % NS_PER_US));
}

const char *option_budgets(void *member, const char *text)
{
	struct mandate *mandate = member;
	bool valid = true;

	mandate->budgets.count = 0;
	for (char *word; (word = parse_next_name(&text)); free(word)) {
		struct amount amount = { 0 };

		valid &= amount_parse(word, &amount);
		vec_append(&mandate->budgets, amount);
	}
	return valid ? NULL : AMOUNT_HELP;
}

const char *option_periods(void *member, const char *text)
{
	struct mandate *mandate = member;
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

const char *option_source(void *member, const char *text)
{
	return set_source(member, text) ? NULL : "pmu|roi|event:NAME";
}

const char *option_burst(void *member, const char *text)
{
	struct mandate *mandate = member;

	return parse_period(text, &mandate->burst_ns) &&
			       mandate->burst_ns >= MEMPOL_LEAST_PERIOD_NS ?
		       NULL :
		       "a time from 10us to 1s, such as 4ms";
}
