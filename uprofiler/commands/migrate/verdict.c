#include "commands/migrate/verdict.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "util/text.h"

/* With fewer, not even a clear change can be significant. */
#define MIN_SAMPLES 8
/* A sweep's answer is its smallest placement with this share of the best gain. */
#define ENOUGH 0.9

/* The interfered baseline that takes longest, or NULL. */
static const struct scenario_record *worst_interference(const struct migrate_result *result)
{
	const struct scenario_record *worst = NULL;

	vec_each(point, &result->scenarios) {
		if (point->interfered && scenario_is_baseline(point) &&
		    (!worst || point->runtime_ns.value > worst->runtime_ns.value))
			worst = point;
	}
	return worst;
}

static bool is_candidate(const struct migrate_result *result, const struct scenario_record *point,
			 const struct scenario_record *baseline)
{
	const struct scenario_record *fullest = &result->scenarios.at[result->scenarios.count - 1];

	return point->pages && point->moved && point->stressor_bytes == baseline->stressor_bytes &&
	       strcmp(point->moved, fullest->moved ?: "") == 0;
}

static const struct scenario_record *choose(const struct migrate_result *result,
					    const struct scenario_record *baseline)
{
	const struct scenario_record *last = NULL;
	double best = 0;

	vec_each(point, &result->scenarios) {
		if (is_candidate(result, point, baseline) && point->significant)
			best = fmin(best, point->change.value);
	}
	vec_each(point, &result->scenarios) {
		if (!is_candidate(result, point, baseline))
			continue;
		last = point;
		if (best < 0 && point->significant && point->change.value <= ENOUGH * best)
			break;
	}
	return last;
}

/* As "12.0% longer (10.1 to 13.9)". */
static void put_change(struct estimate change, FILE *file)
{
	double scale = change.value < 0 ? -100 : 100;

	fprintf(file, "%.1f%% %s", scale * change.value, scale < 0 ? "less time" : "longer");
	if (isfinite(change.low))
		fprintf(file, " (%.1f to %.1f)", fmin(scale * change.low, scale * change.high),
			fmax(scale * change.low, scale * change.high));
}

static void put_interference(const struct migrate_result *result,
			     const struct scenario_record *worst, FILE *file)
{
	bool swept = result_sweep(result) == SWEEP_SIZE;

	if (!worst->significant && worst->samples < MIN_SAMPLES) {
		fputs("Too few samples to tell what the stressors do. ", file);
		return;
	}
	if (!worst->significant || worst->change.value < 0) {
		fprintf(file, "%s slow the call measurably. ",
			swept ? "At no size do the stressors" : "The stressors do not");
		return;
	}
	if (swept)
		fprintf(file, "Stressors of %s hurt most: ",
			text_size((double)worst->stressor_bytes).text);
	fputs(swept ? "the call takes " : "Beside the stressors, the call takes ", file);
	put_change(worst->change, file);
	fputs(". ", file);
}

static void put_placement(const struct scenario_record *point, FILE *file)
{
	if (strcmp(point->moved, "stressors") == 0) {
		fprintf(file, "with %s of the stressors in %s",
			text_count(point->pages, "page").text, point->pool);
		return;
	}
	fprintf(file, "with the top %s in %s", text_count(point->pages, "page").text, point->pool);
	if (point->rest)
		fprintf(file, "%s the rest in %s", point->interfere_pool ? "," : " and",
			point->rest);
	if (point->interfere_pool)
		fprintf(file, " and the stressors in %s", point->interfere_pool);
}

static const char *put_verdict(const struct scenario_record *point,
			       const struct scenario_record *baseline, FILE *file)
{
	static const struct {
		const char *name, *words;
	} verdicts[] = {
		{ "helped", "The placement helped" },
		{ "hurt", "The placement hurt" },
		{ "no_change", "The placement made no clear difference" },
		{ "unknown", "Too few samples to tell whether the placement helped" },
	};
	size_t which =
		point->significant ? point->change.value > 0 : 2 + (point->samples < MIN_SAMPLES);

	fprintf(file, "%s: ", verdicts[which].words);
	put_placement(point, file);
	fputs(", the call takes ", file);
	put_change(point->change, file);
	fprintf(file, ", and its worst case is %s against %s. ",
		text_duration(point->max_ns.value).text,
		text_duration(baseline->max_ns.value).text);
	return verdicts[which].name;
}

void migrate_conclude(struct migrate_result *result, const char *caveat)
{
	const struct scenario_record *worst = worst_interference(result);
	const struct scenario_record *baseline = worst ?: result->scenarios.at;
	const struct scenario_record *point = choose(result, baseline);
	const char *verdict = "unknown";
	AUTO_FREE char *text = NULL;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	if (result->head.machine.emulated) {
		fputs("This machine is emulated, so its times say nothing about a placement. ",
		      file);
	} else {
		if (worst)
			put_interference(result, worst, file);
		if (point)
			verdict = put_verdict(point, baseline, file);
		if (!worst && !point)
			fputs("The experiment ended before any placement was measured. ", file);
		if (caveat)
			fprintf(file, "%c%s. ", toupper((unsigned char)*caveat), caveat + 1);
	}
	fclose(file);
	text[bytes - 1] = '\0';
	result->verdict = xstrdup(verdict);
	result->summary = text_utf8(text);
}
