/* Writes the sentences of a profile's view, and chooses its tables and plots. */
#include "commands/profile/view.h"

#include <inttypes.h>
#include <sys/param.h>

#include "experiment/verdict.h"
#include "util/parse.h"

static void add_region_shares(struct view *view, const struct profile *profile, double total)
{
	double sums[REGION_COUNT] = { 0 };
	size_t counts[REGION_COUNT] = { 0 }, bytes;
	AUTO_FREE char *text = NULL;
	FILE *list = xmemstream(&text, &bytes);

	vec_each(page, &profile->pages) {
		sums[page->region] += page_weight(page);
		counts[page->region] += page_weight(page) > 0;
	}
	for (const char *before = "";; before = ", ") {
		int top = 0;

		for (int region = 1; region < REGION_COUNT; region++)
			top = sums[region] > sums[top] ? region : top;
		if (sums[top] <= 0)
			break;
		fprintf(list, "%s%s %s%.0f%% (%s)", before, region_names[top],
			sums[top] < total / 100 ? "<" : "", fmax(100 * sums[top] / total, 1),
			text_count(counts[top], "page").text);
		sums[top] = 0;
	}
	fclose(list);
	string_list_addf(&view->details, "By region: %s.", text);
}

/* Says why the pages' impacts allow no conclusion, and what it would take. */
static void add_inconclusive(string_list *sentences, const struct profile *profile)
{
	double highest = verdict_highest_impact(profile);
	struct label pages = text_count(profile->pages.count, "page");
	const char *remedy = profile_pages_start_cold(profile) ? "-n 200 takes" : "--append adds";

	if (verdict_hidden_pages(profile))
		string_list_addf(
			sentences,
			"Inconclusive: identical calls differ by %.0f%%, which may hide the impact "
			"of %zu of %s. Use an idle machine with a fixed clock speed, or -n 30.",
			100 * compare_noise(&profile->controls), verdict_hidden_pages(profile),
			pages.text);
	else if (!profile->head.complete)
		string_list_addf(sentences,
				 "Inconclusive: the measurement was cut short before any of %s "
				 "proved to matter; %s more samples.",
				 pages.text, remedy);
	else if (isfinite(highest) && highest < 1)
		/* A margin shrinks with the square root of the samples. */
		string_list_addf(sentences,
				 "Inconclusive: none of %s has a significant impact, but one could "
				 "have up to %s. "
				 "Excluding %.0f%% takes about %.0f times the samples; %s more.",
				 pages.text, format_percent(highest, false).text,
				 100 * VERDICT_EXCLUDED_SHARE,
				 ceil(pow(highest / VERDICT_EXCLUDED_SHARE, 2)), remedy);
	else
		string_list_addf(sentences,
				 "Inconclusive: there are too few samples to tell which of %s "
				 "matter; %s more.",
				 pages.text, remedy);
}

/* Adds the conclusion on the pages. It is a detail if the cold start has given the findings. */
static void add_conclusion(struct view *view, const struct profile *profile)
{
	string_list *sentences = view->findings.count ? &view->details : &view->findings;
	enum verdict verdict = verdict_of_pages(profile);
	bool is_never_cached =
		profile_has_cold_start(profile) && !profile_pages_start_cold(profile);
	struct label touched = text_count(profile->pages.count, "touched page");
	size_t matter = 0, top = 0;
	double total = 0, sum = 0;

	vec_each(page, &profile->pages) {
		matter += page_weight(page) > 0;
		total += page_weight(page);
	}
	if (verdict == VERDICT_INCONCLUSIVE) {
		add_inconclusive(sentences, profile);
		return;
	}
	if (verdict == VERDICT_NOTHING) {
		string_list_addf(sentences, "No page matters: none of %s has a significant impact.",
				 touched.text);
		return;
	}
	vec_each(page, &profile->pages) {
		top += sum < 0.8 * total && page_weight(page) > 0;
		sum += page_weight(page);
	}

	AUTO_FREE char *top_clause =
		xasprintf(", and the top %zu hold%s 80%% of the impact", top, top == 1 ? "s" : "");

	string_list_addf(sentences, "%zu of %s matter%s%s%s.", matter, touched.text,
			 matter == 1 ? "s" : "", is_never_cached ? " if never cached" : "",
			 top < matter && !profile->ranked_by ? top_clause : "");
	if (!profile_is_legacy(profile))
		add_region_shares(view, profile, total);
}

static void add_groups(struct view *view, const struct profile *profile)
{
	int64_t grouped = 0, largest = 0;
	double max_impact = 0;

	vec_each(page, &profile->pages) {
		if (page->group_pages < 2)
			continue;
		grouped++;
		largest = MAX(largest, page->group_pages);
		max_impact = fmax(max_impact, page->impact.value * (double)page->group_pages);
	}
	if (grouped)
		string_list_addf(&view->details,
				 "%s were measured only in groups of up to %" PRId64
				 ", with at most %.1f%% for a group.",
				 text_count(grouped, "page").text, largest, 100 * max_impact);
}

static struct label meter_text(const struct meter_record *meter, enum meter kind)
{
	if (!meter->seen)
		return kind == METER_EVENT ? (struct label){ "never counted" } :
					     (struct label){ "never called" };
	if (!isfinite(meter->baseline.value))
		return (struct label){ "unknown" };
	return (kind == METER_EVENT ? text_amount : text_duration)(meter->baseline.value);
}

static void add_meters(struct view *view, const struct profile *profile, enum meter kind)
{
	AUTO_FREE char *list = NULL;

	vec_each(meter, &profile->meters[kind]) {
		AUTO_FREE char *before = list;

		list = xasprintf("%s%s%s %s", before ?: "", before ? ", " : "", meter->name,
				 meter_text(meter, kind).text);
	}
	if (list)
		string_list_addf(&view->details, "%s: %s.",
				 kind == METER_EVENT ? "Events per call" : "Phases", list);
}

static void add_impact_notes(struct view *view, const struct profile *profile)
{
	const struct method *method = &profile->method;
	bool saved = strcmp(method->mode, "keep") == 0;

	if (method->others_cached)
		string_list_addf(&view->notes, "Impact is the share of the time that is saved by "
					       "caching that page, while the others stay cached.");
	else
		string_list_addf(
			&view->notes, "Impact is the time %s when only that page %s%s%s%s.",
			saved ? "saved" : "added",
			method->pool			  ? "is in " :
			saved				  ? "is cached" :
			profile_pages_start_cold(profile) ? "starts cold" :
							    "loses the cache throughout the call",
			method->pool ?: "", method->rest ? ", and the others in " : "",
			method->rest ?: "");
	if (profile->meters[METER_EVENT].count || profile->meters[METER_PHASE].count)
		string_list_addf(&view->notes, "A phase's column is its part of the impact, and an "
					       "event's is its change per call; * is significant.");
}

static void add_largest_total(string_list *sentences, const total_list *totals)
{
	if (totals->count && totals->at->share > 0)
		string_list_addf(sentences, "%s: %.0f%% of the impact in %s.", totals->at->name,
				 100 * totals->at->share,
				 text_count(totals->at->significant_pages, "page").text);
}

static void add_totals(struct view *view, const struct profile *profile, enum grouping grouping)
{
	CLEANUP(totals_deinit) total_list totals = totals_of(profile, grouping, false);

	add_largest_total(view->findings.count ? &view->details : &view->findings, &totals);
	if (!view->findings.count)
		add_conclusion(view, profile);
	profile_add_totals_table(view, &totals, grouping);
	string_list_addf(
		&view->notes,
		"Shares count the pages that matter. An impact is the sum over single pages%s.",
		strcmp(profile->method.mode, "drop") == 0 && !profile->method.pool &&
				!profile_pages_start_cold(profile) ?
			", each while it is never cached" :
			"");
}

static void add_meter_option(struct view *view, const struct profile *profile, enum meter kind)
{
	AUTO_FREE char *names = NULL;

	/* Skip the last phase, which stands for the rest of the call. */
	for (size_t i = 0; i + (kind == METER_PHASE) < profile->meters[kind].count; i++) {
		AUTO_FREE char *before = names;

		names = xasprintf("%s%s%s", before ?: "", i ? "," : "",
				  profile->meters[kind].at[i].name);
	}
	view_add_option(view, kind == METER_PHASE ? "--phases" : "--events", names);
}

static void add_heading_and_command(struct view *view, const struct profile *profile)
{
	const struct method *method = &profile->method;
	bool is_default = profile_has_cold_start(profile) && !profile_pages_start_cold(profile);
	struct method warm = *method;

	warm.baseline_ns = is_default ? profile->cold.warm_ns : method->baseline_ns;
	method_describe_target(view, &profile->head, &warm);
	if (!is_default && isfinite(method->baseline_ns.value) &&
	    method_baseline_is_uncached(method)) {
		AUTO_FREE char *heading = view->heading;

		view->heading = xasprintf("%s with no page cached", heading);
	}
	/* A file of the original BBProf names neither the program nor the function. */
	if (profile_is_legacy(profile)) {
		text_replace(&view->command.at[2], "PROGRAM");
		text_replace(&view->command.at[3], "FUNCTION");
	}
	add_meter_option(view, profile, METER_EVENT);
	add_meter_option(view, profile, METER_PHASE);
	view_add_option(view, "--rank-by", profile->ranked_by);
	/* Naming the back end would leave the cold start out. */
	method_add_options(view, method, is_default ? NULL : method->backend, method->mode);
}

void profile_describe(struct view *view, const struct result *result)
{
	const struct profile *profile = (const struct profile *)result;
	int grouping = parse_choice(view->options.by ?: "page", grouping_names);

	view->title = "Profile";
	add_heading_and_command(view, profile);
	if (grouping == BY_OBJECT)
		profile_add_cold_start(view, profile);
	if (grouping > BY_PAGE) {
		add_totals(view, profile, grouping);
		return;
	}
	profile_add_cold_start(view, profile);
	add_conclusion(view, profile);
	if (view->options.detailed) {
		profile_add_address_map(view, profile);
		add_totals(view, profile, BY_OBJECT);
	} else {
		profile_add_plots(view, profile);
	}
	add_groups(view, profile);
	add_meters(view, profile, METER_PHASE);
	add_meters(view, profile, METER_EVENT);
	if (profile->ranked_by)
		string_list_addf(&view->details, "Pages are ranked by %s.", profile->ranked_by);
	profile_add_page_table(view, profile);
	add_impact_notes(view, profile);
	method_add_note(view, &profile->method, "");
}
