#include "search/cold_search.h"

#include <math.h>
#include <sys/param.h>

#include "stats/regression.h"
#include "stats/summary.h"
#include "util/clock.h"

/* The pairs that measure the whole first, and tell how long a trial takes. */
#define PILOT_PAIRS 3
/* The share of the planned trials that screening gets, without and with splits_objects. */
#define SCREENING_SHARE 0.5
#define PAGE_SCREENING_SHARE 0.7
/* Screening for objects alone needs no more pairs than this, since confirmation follows. */
#define MAX_OBJECT_SCREENING_PAIRS 200U
/* Screening runs in this many batches, and splits parts between them. */
#define OBJECT_BATCHES 3U
#define PAGE_BATCHES 7U
/* The regression has at least this many pairs for each part. */
#define PAIRS_PER_PART 2
/* An object is split if it costs this many margins. A half then still is significant. */
#define MARGINS_TO_SPLIT 4
/* The number of parts grows at most by this factor from one batch to the next. */
#define MAX_PIECES 4
/* It takes this many parts of one object to tell their spread from noise. */
#define MIN_PARTS_TO_SHRINK 6
/* At most this many objects are confirmed, each with at least this many pairs. */
#define MAX_CONFIRMED 8U
#define MIN_CONFIRMING_PAIRS 8U
/* An object is confirmed if it may cost this share of the warm call. */
#define NOTABLE_SHARE 0.03
/* Confirmation of a cost ends once its margin is within this share of it, or of the warm call. */
#define GOOD_MARGIN_OF_COST 0.04
#define GOOD_MARGIN_OF_CALL 0.002
/* It takes this many pairs to trust a margin so far. */
#define PAIRS_TO_STOP_EARLY 30U
/* The accepted probability that any cost of a list is wrongly called significant. */
#define FAMILYWISE_ERROR_RATE 0.01
/* How often one disturbed trial is repeated before it is kept anyway. */
#define MAX_REPEATS 2

/* A range of pages that is evicted alone. Each row is ln(cold time / warm time). */
struct confirmation {
	size_t first, count;
	regression_rows rows;
	struct estimate share; /* the added time, as a share of the warm time */
	bool is_precise;
};

struct searcher {
	struct cold_search *search;
	uint64_t start_ns, planned_trials, repeats;
	VEC(uint32_t) ids; /* the pages of the next trial */

	/* Column i of the screening is search->parts.at[i]. Each row is (a - b) / mean(a, b). */
	regression_rows rows;
	struct regression fit;
	VEC(double) means_ns; /* of each screening pair */

	VEC(struct confirmation) confirmations; /* the first is the whole */
	VEC(double) warm_ns;
};

static void searcher_deinit(struct searcher *searcher)
{
	vec_free(&searcher->ids);
	vec_free(&searcher->rows);
	regression_deinit(&searcher->fit);
	vec_free(&searcher->means_ns);
	vec_each(confirmation, &searcher->confirmations)
		vec_free(&confirmation->rows);
	vec_free(&searcher->confirmations);
	vec_free(&searcher->warm_ns);
}

void cold_search_deinit(struct cold_search *search)
{
	vec_free(&search->pages);
	vec_free(&search->parts);
	vec_free(&search->objects);
}

static void select_pages(struct searcher *searcher, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		vec_push(&searcher->ids, searcher->search->pages.at[i].id);
}

/* Times the call with the selected pages evicted, and clears the selection. */
static struct error *run_trial(struct searcher *searcher, double *ns)
{
	struct cold_search *search = searcher->search;
	struct outcome outcome;

	for (int repeats = 0;; repeats++, searcher->repeats++) {
		if (search->deadline_ns && clock_now_ns() > search->deadline_ns)
			return error_because(CAUSE_TIME_LIMIT,
					     error_new(STATUS_FAILED, NULL, "out of time"));
		TRY(search->trial(search->context, searcher->ids.at, searcher->ids.count,
				  &outcome));
		search->trials++;
		/* Repeats are limited to a quarter of all trials, in case the machine is busy. */
		if (!outcome.disturbed || repeats == MAX_REPEATS ||
		    4 * searcher->repeats > search->trials)
			break;
	}
	*ns = fmax(outcome.ns, 1);
	searcher->ids.count = 0;

	uint64_t total = MAX(searcher->planned_trials, search->trials);
	double trial_ns = (double)(clock_now_ns() - searcher->start_ns) / (double)search->trials;

	if (search->progress.report)
		search->progress.report(search->progress.context, "cold starts", search->trials,
					total, (double)(total - search->trials) * trial_ns);
	return NULL;
}

/* Runs a warm trial and one with the pages of @confirmation evicted, in a random order. */
static struct error *run_confirming_pair(struct searcher *searcher,
					 struct confirmation *confirmation)
{
	int first = (int)random_below(&searcher->search->random, 2);
	double ns[2] = { 0 };

	for (int i = 0; i < 2; i++) {
		int is_cold = i ^ first;

		select_pages(searcher, confirmation->first, is_cold ? confirmation->count : 0);
		TRY(run_trial(searcher, &ns[is_cold]));
	}
	vec_push(&searcher->warm_ns, ns[0]);
	vec_push(&confirmation->rows, { 1 }, log(ns[1] / ns[0]));
	return NULL;
}

/* Runs a trial with a random half of the parts evicted, and one with the other half. */
static struct error *run_screening_pair(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;
	struct regression_row row = { 0 };
	double ns[2] = { 0 };

	for (size_t i = 0; i < search->parts.count; i++)
		row.signs[i] = (int8_t)(random_next(&search->random) & 1 ? 1 : -1);
	for (int half = 0; half < 2; half++) {
		for (size_t i = 0; i < search->parts.count; i++) {
			if ((row.signs[i] < 0) == half)
				select_pages(searcher, search->parts.at[i].first,
					     search->parts.at[i].count);
		}
		TRY(run_trial(searcher, &ns[half]));
	}
	row.value = 2 * (ns[0] - ns[1]) / (ns[0] + ns[1]);
	vec_append(&searcher->rows, row);
	vec_push(&searcher->means_ns, (ns[0] + ns[1]) / 2);
	return NULL;
}

/* What separates two neighboring pages. A part is split at the highest boundary that it has. */
enum boundary {
	BOUNDARY_PAGE,
	BOUNDARY_OBJECT,
	BOUNDARY_FAMILY,
};

static enum boundary boundary_between(const struct cold_search *search, size_t a, size_t b)
{
	const struct cold_page *pages = search->pages.at;

	if (pages[a].family != pages[b].family)
		return BOUNDARY_FAMILY;
	return pages[a].object != pages[b].object ? BOUNDARY_OBJECT : BOUNDARY_PAGE;
}

static enum boundary highest_boundary(const struct cold_search *search,
				      const struct cold_cost *part)
{
	return boundary_between(search, part->first, part->first + part->count - 1);
}

/*
 * Splits part @index at its highest boundary nearest the middle, and appends the second piece. That
 * was evicted with the first in all earlier pairs, so it gets a copy of the first's column.
 */
static void split_part(struct searcher *searcher, size_t index)
{
	struct cold_search *search = searcher->search;
	struct cold_cost part = search->parts.at[index];
	enum boundary wanted = highest_boundary(search, &part);
	long middle = (long)part.count / 2, best = 0;

	for (long i = 1; i < (long)part.count; i++) {
		if (boundary_between(search, part.first + i - 1, part.first + i) == wanted &&
		    (!best || labs(i - middle) < labs(best - middle)))
			best = i;
	}
	vec_each(row, &searcher->rows)
		row->signs[search->parts.count] = row->signs[index];

	/* Until the next fit, each piece is assumed to cost in proportion to its pages. */
	double share = (double)best / (double)part.count;
	double margin = part.ns.high - part.ns.value, ns = share * part.ns.value;

	search->parts.at[index] =
		(struct cold_cost){ part.first, best, { ns, ns - margin, ns + margin }, false };
	ns = part.ns.value - ns;
	vec_push(&search->parts, part.first + best, part.count - best,
		 .ns = { ns, ns - margin, ns + margin });
}

/* Divides the pages into at most @max parts: into objects if possible, and the largest first. */
static void form_first_parts(struct searcher *searcher, size_t max)
{
	struct cold_search *search = searcher->search;

	vec_push(&search->parts, .count = search->pages.count);
	while (search->parts.count < max) {
		const struct cold_cost *best = NULL;

		vec_each(part, &search->parts) {
			if (highest_boundary(search, part) != BOUNDARY_PAGE &&
			    (!best || part->count > best->count))
				best = part;
		}
		if (!best)
			return;
		split_part(searcher, best - search->parts.at);
	}
}

/* Whether the data can be expected to resolve the pieces of @part. */
static bool is_worth_splitting(const struct cold_search *search, const struct cold_cost *part)
{
	if (part->count < 2)
		return false;
	if (highest_boundary(search, part) != BOUNDARY_PAGE)
		return part->ns.low > 0 || search->exhaustive;
	return search->splits_objects &&
	       (search->exhaustive ||
		part->ns.value > MARGINS_TO_SPLIT * (part->ns.high - part->ns.value));
}

/* Splits the parts that are worth it, the costliest first, until there are @max. */
static void refine_parts(struct searcher *searcher, size_t max)
{
	struct cold_search *search = searcher->search;

	max = MIN(max, MAX_PIECES * search->parts.count);
	while (search->parts.count < max) {
		const struct cold_cost *best = NULL;

		vec_each(part, &search->parts) {
			if (is_worth_splitting(search, part) &&
			    (!best || part->ns.value > best->ns.value))
				best = part;
		}
		if (!best)
			return;
		split_part(searcher, best - search->parts.at);
	}
}

/* Returns the time that a coefficient of 1 stands for. */
static double screening_unit_ns(struct searcher *searcher)
{
	return searcher->means_ns.count ?
		       summary_median(searcher->means_ns.at, searcher->means_ns.count) :
		       0;
}

static void fit_parts(struct searcher *searcher)
{
	cold_cost_list *parts = &searcher->search->parts;
	double unit_ns = screening_unit_ns(searcher);

	regression_fit(&searcher->fit, &searcher->rows, parts->count);
	for (size_t i = 0; i < parts->count; i++)
		parts->at[i].ns =
			estimate_scale(regression_coefficient(&searcher->fit, i), unit_ns);
}

static struct error *screen(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;
	size_t batches = search->splits_objects ? PAGE_BATCHES : OBJECT_BATCHES;
	size_t pairs = (size_t)((double)searcher->planned_trials / 2 *
				(search->splits_objects ? PAGE_SCREENING_SHARE : SCREENING_SHARE));

	pairs = search->splits_objects ? pairs : MIN(pairs, MAX_OBJECT_SCREENING_PAIRS);
	for (size_t batch = 1; batch <= batches; batch++) {
		size_t end = pairs * batch / batches;
		/* New parts are told apart only by the pairs that are still to come. */
		size_t max = MIN(
			MIN(search->parts.count + (pairs - searcher->rows.count) / PAIRS_PER_PART,
			    pairs / PAIRS_PER_PART),
			REGRESSION_MAX_COLUMNS);

		if (batch == 1)
			form_first_parts(searcher, MIN(max, end * 2 / 3));
		else
			refine_parts(searcher, max);
		while (searcher->rows.count < end)
			TRY(run_screening_pair(searcher));
		fit_parts(searcher);
	}
	return NULL;
}

static int by_first_page(const void *a, const void *b)
{
	return ORDER(((const struct cold_cost *)a)->first, ((const struct cold_cost *)b)->first);
}

/* Returns the screening's estimate for a range of pages that consists of whole parts. */
static struct estimate screened_ns(struct searcher *searcher, size_t first, size_t count)
{
	const cold_cost_list *parts = &searcher->search->parts;
	bool chosen[REGRESSION_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < parts->count; i++)
		chosen[i] = parts->at[i].first >= first && parts->at[i].first < first + count;
	return estimate_scale(regression_sum(&searcher->fit, chosen), screening_unit_ns(searcher));
}

/* Joins the parts of each object. A part that holds several objects stays as it is. */
static void list_objects(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;
	cold_cost_list *objects = &search->objects;
	size_t kept = 0;

	vec_each(part, &search->parts)
		vec_append(objects, *part);
	vec_sort(objects, by_first_page);
	vec_each(part, objects) {
		if (kept && boundary_between(search, part->first - 1, part->first) == BOUNDARY_PAGE)
			objects->at[kept - 1].count += part->count;
		else
			objects->at[kept++] = *part;
	}
	objects->count = kept;
	vec_each(object, objects)
		object->ns = screened_ns(searcher, object->first, object->count);
}

static struct confirmation *find_confirmation(const struct searcher *searcher,
					      const struct cold_cost *object)
{
	vec_each(confirmation, &searcher->confirmations) {
		if (confirmation->first == object->first && confirmation->count == object->count)
			return confirmation;
	}
	return NULL;
}

/* Adds the costliest objects that may be notable to the confirmations, as far as trials are left.
 */
static void choose_confirmations(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;
	uint64_t left = searcher->planned_trials - MIN(search->trials, searcher->planned_trials);
	size_t max = MIN(left / 2 / MIN_CONFIRMING_PAIRS, 1 + MAX_CONFIRMED);
	double warm_ns = summary_median(searcher->warm_ns.at, searcher->warm_ns.count);

	while (searcher->confirmations.count < max) {
		const struct cold_cost *best = NULL;

		vec_each(object, &search->objects) {
			double margin = object->ns.high - object->ns.value;

			if (object->ns.high > NOTABLE_SHARE * warm_ns &&
			    object->ns.value > margin / 2 && !find_confirmation(searcher, object) &&
			    (!best || object->ns.value > best->ns.value))
				best = object;
		}
		if (!best)
			return;
		vec_push(&searcher->confirmations, .first = best->first, .count = best->count);
	}
}

static void evaluate_confirmation(struct confirmation *confirmation)
{
	CLEANUP(regression_deinit) struct regression fit = { 0 };

	regression_fit(&fit, &confirmation->rows, 1);

	struct estimate log_ratio = regression_coefficient(&fit, 0);
	struct estimate share = { expm1(log_ratio.value), expm1(log_ratio.low),
				  expm1(log_ratio.high) };

	confirmation->share = share;
	confirmation->is_precise =
		confirmation->rows.count >= PAIRS_TO_STOP_EARLY &&
		share.high - share.value <
			fmax(GOOD_MARGIN_OF_COST * share.value, GOOD_MARGIN_OF_CALL);
}

/* Gives each confirmation a pair in turn, until all are precise or the planned trials are spent. */
static struct error *confirm(struct searcher *searcher)
{
	for (bool busy = true; busy && searcher->search->trials < searcher->planned_trials;) {
		busy = false;
		vec_each(confirmation, &searcher->confirmations) {
			if (confirmation->is_precise)
				continue;
			busy = true;
			TRY(run_confirming_pair(searcher, confirmation));
			if (confirmation->rows.count % PAIRS_TO_STOP_EARLY == 0)
				evaluate_confirmation(confirmation);
		}
	}
	return NULL;
}

static void mark_significant(cold_cost_list *costs, double warm_ns)
{
	vec_each(cost, costs)
		cost->significant =
			cost->ns.value > COMPARE_MIN_CHANGE * warm_ns &&
			estimate_p_value(cost->ns) < FAMILYWISE_ERROR_RATE / (double)costs->count;
}

/*
 * Moves the costs per page of one object's @count @parts toward their mean, as far as their spread
 * is only noise (empirical Bayes). No cost moves by more than its margin, so a hot page stays one.
 */
static void shrink_parts(struct cold_cost *parts, size_t count)
{
	double pages = 0, mean = 0, spread = 0, noise = 0, n = (double)count;

	for (size_t i = 0; i < count; i++) {
		pages += (double)parts[i].count;
		mean += parts[i].ns.value;
	}
	mean /= pages;
	for (size_t i = 0; i < count; i++) {
		struct estimate ns = estimate_scale(parts[i].ns, 1 / (double)parts[i].count);

		/* Both are in units of a 95% margin, which is about two standard deviations. */
		spread += pow(2 * (ns.value - mean), 2) / (n - 1);
		noise += pow(ns.high - ns.value, 2) / n;
	}

	double kept = spread > noise ? 1 - noise / spread : 0;

	for (size_t i = 0; isfinite(noise) && i < count; i++) {
		double margin = parts[i].ns.high - parts[i].ns.value;
		double shift = (1 - kept) * (mean * (double)parts[i].count - parts[i].ns.value);
		double value = parts[i].ns.value + fmax(-margin, fmin(shift, margin));

		/* The estimate of the spread is uncertain too, so a margin shrinks at most by half.
		 */
		margin *= sqrt(fmax(kept + (1 - kept) / n, 0.25));
		parts[i].ns = (struct estimate){ value, value - margin, value + margin };
	}
}

/* Shrinks the parts of each object. Both lists are in the order of the pages. */
static void shrink_objects(struct cold_search *search)
{
	struct cold_cost *part = search->parts.at, *end = part + search->parts.count;

	vec_each(object, &search->objects) {
		struct cold_cost *first = part;

		while (part < end && part->first < object->first + object->count)
			part++;
		if (part - first >= MIN_PARTS_TO_SHRINK)
			shrink_parts(first, part - first);
	}
}

static void conclude(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;
	double sum = 0, margins_squared = 0;

	search->warm_ns =
		summary_quantile_bounds(searcher->warm_ns.at, searcher->warm_ns.count, 0.5);
	vec_each(confirmation, &searcher->confirmations)
		evaluate_confirmation(confirmation);
	search->whole_ns = estimate_scale(searcher->confirmations.at->share, search->warm_ns.value);
	vec_each(object, &search->objects) {
		const struct confirmation *confirmation = find_confirmation(searcher, object);

		if (confirmation && isfinite(confirmation->share.high))
			object->ns = estimate_scale(confirmation->share, search->warm_ns.value);
		sum += object->ns.value;
		margins_squared += pow(object->ns.high - object->ns.value, 2);
	}
	search->sum_ns =
		(struct estimate){ sum, sum - sqrt(margins_squared), sum + sqrt(margins_squared) };
	vec_sort(&search->parts, by_first_page);
	shrink_objects(search);
	mark_significant(&search->parts, search->warm_ns.value);
	mark_significant(&search->objects, search->warm_ns.value);
}

/* Measures the whole a few times, and plans the trials from how long that took. */
static struct error *plan(struct searcher *searcher)
{
	struct cold_search *search = searcher->search;

	vec_push(&searcher->confirmations, .count = search->pages.count);
	/* The first pair is not timed, since it also prepares a process that later ones may reuse.
	 */
	TRY(run_confirming_pair(searcher, searcher->confirmations.at));

	uint64_t start_ns = clock_now_ns(), earlier = search->trials;

	for (int i = 1; i < (search->pilot_pairs ?: PILOT_PAIRS); i++)
		TRY(run_confirming_pair(searcher, searcher->confirmations.at));

	uint64_t now_ns = clock_now_ns();
	double trial_ns = fmax((double)(now_ns - start_ns), 1) / (double)(search->trials - earlier);
	double trials = fmax(fmin(search->budget_ns / trial_ns, (double)search->max_trials),
			     (double)search->min_trials);

	/* A tenth of the time is left over, since some trials take longer. */
	if (search->deadline_ns)
		trials = fmin(trials,
			      0.9 * ((double)search->deadline_ns - (double)now_ns) / trial_ns);
	searcher->planned_trials = (uint64_t)fmax(trials, 0);
	search->out_of_time = searcher->planned_trials < search->min_trials;
	return NULL;
}

struct error *cold_search_run(struct cold_search *search)
{
	CLEANUP(searcher_deinit) struct searcher searcher = { search, .start_ns = clock_now_ns() };
	struct error *error = plan(&searcher) ?: screen(&searcher);

	if (searcher.rows.count) {
		if (error)
			fit_parts(&searcher);
		list_objects(&searcher);
		choose_confirmations(&searcher);
		error = error ?: confirm(&searcher);
		conclude(&searcher);
	} else {
		search->parts.count = 0;
	}
	if (!error || error->cause != CAUSE_TIME_LIMIT)
		return error;
	error_free(error);
	search->out_of_time = true;
	return NULL;
}
