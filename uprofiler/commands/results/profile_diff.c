#include "commands/results/profile_diff.h"

#include <math.h>

#include "commands/results/call_sites.h"

#define MAX_OF_THE_IMPACT 0.8
#define FAMILY_ERROR 0.05
#define Z_95 1.96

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

static struct change describe(const struct pair *pair, size_t rows)
{
	const struct total *a = pair->sides[0], *b = pair->sides[1], *either = a ?: b;
	double value = impact_of(b) - impact_of(a), margin = hypot(margin_of(a), margin_of(b));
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
			erfc(fabs(value) / margin * Z_95 / M_SQRT2) < FAMILY_ERROR / (double)rows,
	};
}

static int by_size(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return ORDER(b->significant, a->significant)				   ?:
		       ORDER(fabs(b->difference.value), fabs(a->difference.value)) ?:
		       strcmp(a->name, b->name);
}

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

/* A page that the profile lacks comes last. */
static int by_impact_on(const void *left, const void *right, void *side)
{
	const struct total *a = ((const struct pair *)left)->sides[*(int *)side];
	const struct total *b = ((const struct pair *)right)->sides[*(int *)side];

	return a && b ? ORDER(b->impact.value, a->impact.value) : ORDER(!a, !b);
}

/* The share of side @served's impact in the top @pages by the order of side @order, or in as few as
 * hold most. */
static double gather(struct pairing *pairing, int order, int served, int64_t *pages)
{
	double sum = 0;
	int64_t taken = 0;

	if (pairing->pairs.count)
		qsort_r(pairing->pairs.at, pairing->pairs.count, sizeof(struct pair), by_impact_on,
			&order);
	vec_each(pair, &pairing->pairs) {
		if (!pair->sides[order] || (*pages ? taken == *pages : sum >= MAX_OF_THE_IMPACT))
			break;
		sum += pair->sides[served] ? pair->sides[served]->share : 0;
		taken++;
	}
	*pages = *pages ?: taken;
	return sum;
}

static struct ranking_transfer serve(struct pairing *pairing, int server)
{
	int64_t pages = 0;
	double best = gather(pairing, !server, !server, &pages);

	if (best <= 0)
		return (struct ranking_transfer){ 0, NAN };
	return (struct ranking_transfer){
		pages, fmin(gather(pairing, server, !server, &pages) / best, 1)
	};
}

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
		vec_append(&diff.changes, describe(pair, rows.pairs.count));
	vec_sort(&diff.changes, by_size);
	diff.correlation = correlate(&pages);
	diff.first_for_second = serve(&pages, 0);
	diff.second_for_first = serve(&pages, 1);
	return diff;
}

void diff_deinit(struct diff *diff)
{
	vec_each(change, &diff->changes)
		free(change->name);
	vec_free(&diff->changes);
}
