#include "commands/results/profile_diff.h"

#include <math.h>

#include "commands/results/call_site_matching.h"

/* A profile's top pages are the fewest that together have this share of its impact. */
#define TOP_IMPACT_SHARE 0.8
/* The accepted probability that any row of the table is wrongly marked as significant. */
#define FAMILYWISE_ERROR_RATE 0.05
/* The cost of a miss differs by about this share between runs, which no interval of one run covers.
 */
#define BETWEEN_RUNS_SHARE 0.25

/* The same page, object or region in both profiles. */
struct pair {
	const struct total *sides[2]; /* either may be NULL */
};

struct pairing {
	total_list totals[2];
	VEC(struct pair) pairs;
};

static void pairing_deinit(struct pairing *pairing)
{
	totals_deinit(&pairing->totals[0]);
	totals_deinit(&pairing->totals[1]);
	vec_free(&pairing->pairs);
}

/* Groups both profiles by @grouping, and joins the groups by name. */
static struct pairing pair_up(const struct profile *first, const struct profile *second,
			      enum grouping grouping, bool across_builds)
{
	struct pairing pairing = { .totals = { totals_of(first, grouping, across_builds),
					       totals_of(second, grouping, across_builds) } };
	const total_list *a = &pairing.totals[0], *b = &pairing.totals[1];

	vec_sort(a, total_by_name);
	vec_sort(b, total_by_name);
	for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
		int order = i == a->count ? 1 :
			    j == b->count ? -1 :
					    total_by_name(&a->at[i], &b->at[j]);
		struct pair pair = { 0 };

		if (order <= 0)
			pair.sides[0] = &a->at[i++];
		if (order >= 0)
			pair.sides[1] = &b->at[j++];
		vec_append(&pairing.pairs, pair);
	}
	return pairing;
}

static double impact_of(const struct total *total)
{
	return total ? total->impact.value : 0;
}

static double margin_of(const struct total *total)
{
	return total ? total->impact.high - total->impact.value : 0;
}

/*
 * Returns the change between the sides of @pair. It is significant if a side has significant pages,
 * the difference is at least COMPARE_MIN_CHANGE, and it passes a z-test that allows for the
 * variation between runs, with Bonferroni correction for @rows tests.
 */
static struct change compare_pair(const struct pair *pair, size_t rows)
{
	const struct total *a = pair->sides[0], *b = pair->sides[1], *either = a ?: b;
	double value = impact_of(b) - impact_of(a), margin = hypot(margin_of(a), margin_of(b));
	double noise = hypot(margin, BETWEEN_RUNS_SHARE * (impact_of(a) + impact_of(b)) / 2);
	bool matters = (a && a->significant_pages) || (b && b->significant_pages);

	return (struct change){
		xstrdup(either->name),
		either->region,
		a ? a->pages : 0,
		b ? b->pages : 0,
		impact_of(a),
		impact_of(b),
		{ value, value - margin, value + margin },
		matters && fabs(value) >= COMPARE_MIN_CHANGE &&
			estimate_p_value((struct estimate){ value, value - noise, value + noise }) <
				FAMILYWISE_ERROR_RATE / (double)rows,
	};
}

static int by_size(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return ORDER(b->significant, a->significant)				   ?:
		       ORDER(fabs(b->difference.value), fabs(a->difference.value)) ?:
		       strcmp(a->name, b->name);
}

/* Returns Pearson's correlation coefficient of the impacts in the two profiles. */
static double correlate(const struct pairing *pairing)
{
	double count = (double)pairing->pairs.count, a = 0, b = 0, aa = 0, bb = 0, ab = 0;

	vec_each(pair, &pairing->pairs) {
		double x = impact_of(pair->sides[0]), y = impact_of(pair->sides[1]);

		a += x;
		b += y;
		aa += x * x;
		bb += y * y;
		ab += x * y;
	}
	return (count * ab - a * b) / sqrt((count * aa - a * a) * (count * bb - b * b));
}

/* Orders pairs by falling impact in profile *@side. Pages that this profile lacks come last. */
static int by_impact_on(const void *left, const void *right, void *side)
{
	const struct total *a = ((const struct pair *)left)->sides[*(int *)side];
	const struct total *b = ((const struct pair *)right)->sides[*(int *)side];

	return a && b ? ORDER(b->impact.value, a->impact.value) : ORDER(!a, !b);
}

/*
 * Returns the share of profile @evaluated's impact that lies in the top *@pages pages of profile
 * @ranked. If *@pages is 0, takes pages until the share reaches TOP_IMPACT_SHARE, and stores their
 * number there.
 */
static double share_of_top_pages(struct pairing *pairing, int ranked, int evaluated, int64_t *pages)
{
	double sum = 0;
	int64_t taken = 0;

	if (pairing->pairs.count)
		qsort_r(pairing->pairs.at, pairing->pairs.count, sizeof(struct pair), by_impact_on,
			&ranked);
	vec_each(pair, &pairing->pairs) {
		if (!pair->sides[ranked] || (*pages ? taken == *pages : sum >= TOP_IMPACT_SHARE))
			break;
		sum += pair->sides[evaluated] ? pair->sides[evaluated]->share : 0;
		taken++;
	}
	*pages = *pages ?: taken;
	return sum;
}

/* Returns how well the ranking of profile @ranked picks the top pages of the other profile. */
static struct ranking_transfer transfer_ranking(struct pairing *pairing, int ranked)
{
	int64_t pages = 0;
	double best = share_of_top_pages(pairing, !ranked, !ranked, &pages);

	if (best <= 0)
		return (struct ranking_transfer){ 0, NAN };
	return (struct ranking_transfer){
		pages, fmin(share_of_top_pages(pairing, ranked, !ranked, &pages) / best, 1)
	};
}

/*
 * Returns false if a file's build ID differs between the profiles, or if @second lacks the first
 * file of @first.
 */
static bool is_same_build(const struct profile *first, const struct profile *second)
{
	vec_each(build, &first->method.build_ids) {
		const char *other = method_build_id(&second->method, build->mapping);

		if (other ? strcmp(other, build->id) != 0 : build == first->method.build_ids.at)
			return false;
	}
	return true;
}

struct diff diff_profiles(const struct profile *first, const struct profile *second,
			  enum grouping grouping)
{
	struct diff diff = { .same_build = is_same_build(first, second) };

	diff.grouping = grouping ?: diff.same_build ? BY_PAGE : BY_OBJECT;

	CLEANUP(sites_deinit) struct aligned_profiles aligned = { 0 };

	if (!diff.same_build) {
		aligned = sites_align(first, second);
		first = &aligned.sides[0];
		second = &aligned.sides[1];
	}

	CLEANUP(pairing_deinit)
	struct pairing rows = pair_up(first, second, diff.grouping, !diff.same_build);
	CLEANUP(pairing_deinit)
	struct pairing pages = pair_up(first, second, BY_PAGE, !diff.same_build);

	vec_each(pair, &rows.pairs)
		vec_append(&diff.changes, compare_pair(pair, rows.pairs.count));
	vec_sort(&diff.changes, by_size);
	diff.correlation = correlate(&pages);
	diff.first_for_second = transfer_ranking(&pages, 0);
	diff.second_for_first = transfer_ranking(&pages, 1);
	return diff;
}

void diff_deinit(struct diff *diff)
{
	vec_each(change, &diff->changes)
		free(change->name);
	vec_free(&diff->changes);
}
