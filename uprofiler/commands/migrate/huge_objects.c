#include "commands/migrate/huge_objects.h"

#include <sys/param.h>

#include "memmap/alloc_map.h"
#include "stats/regression.h"

/* Only this many of the largest objects are measured, in about this long. */
#define MAX_OBJECTS 12U
#define BUDGET_NS (10.0 * NS_PER_S)
#define SPARE_PAIRS 8U
#define MAX_PAIRS 80U
/* Objects are added until they bring this share of what all together would gain. */
#define ENOUGH_GAIN 0.92

static int by_size(const void *a, const void *b)
{
	return ORDER(((const struct plan_object *)b)->bytes,
		     ((const struct plan_object *)a)->bytes);
}

/* Gives objects from one helper function names that tell them apart, as a profile does. */
static void name_objects(plan_object_list *objects)
{
	struct alloc_map map = { 0 };
	AUTO_FREE bool *used = xcalloc(objects->count, sizeof(*used));

	vec_each(object, objects) {
		used[map.stacks.count] = true;
		vec_append(&map.stacks, object->stack);
	}
	for (size_t i = 0; i < objects->count; i++) {
		if (!objects->at[i].stack.count)
			continue;
		free(objects->at[i].name);
		objects->at[i].name = alloc_map_name_stack(&map, used, i);
	}
	vec_free(&map.stacks);
}

/* Returns how the program could get the same without bbprof, or NULL if that is not known. */
static char *advice_for(const struct plan_object *object, uint64_t huge_bytes)
{
	struct label size = text_size((double)huge_bytes);

	if (object->region == REGION_HEAP)
		return xstrdup("Set GLIBC_TUNABLES=glibc.malloc.hugetlb=1, which gives all of "
			       "malloc's memory huge pages.");
	if (object->region != REGION_ANON)
		return xasprintf("Align %s to %s, and call madvise(address, size, MADV_HUGEPAGE) "
				 "before its first use.",
				 object->name, size.text);
	/* The loader maps the variables of a library that dlopen() loads. */
	if (!object->stack.count || text_starts_with(object->name, "_dl_") ||
	    text_starts_with(object->name, "ld-"))
		return NULL;
	return xasprintf("In %s, align the block to %s, as aligned_alloc() can, and call "
			 "madvise(block, size, MADV_HUGEPAGE) before its first use.",
			 object->name, size.text);
}

static void add_object(struct plan *plan, const struct plan *survey, size_t index)
{
	vec_append(&plan->objects, plan_object_copy(&survey->objects.at[index]));
}

/*
 * Measures the gains of the first gains->count objects. One launch of a pair promotes a random half
 * of them and the other the rest, so every pair tells about every object.
 */
static struct error *measure_gains(struct launcher *launcher, const struct treatment *plain,
				   const struct plan *survey, gain_list *gains)
{
	CLEANUP(paired_times_deinit) struct paired_times times = { 0 };
	CLEANUP(regression_deinit) struct regression fit = { 0 };
	regression_rows rows AUTO_VEC = { 0 };
	size_t pairs =
		MAX(launcher_plan_pairs(launcher, BUDGET_NS, gains->count + SPARE_PAIRS, MAX_PAIRS),
		    gains->count + 2);
	const struct progress *progress = &launcher->experiment->spec.progress;

	while (rows.count < pairs) {
		CLEANUP(plan_deinit)
		struct plan on = { .huge_page_bytes = survey->huge_page_bytes,
				   .budget_bytes = INT64_MAX },
			    off = on;
		struct regression_row row = { 0 };

		for (size_t i = 0; i < gains->count; i++) {
			/* Each of the first rows adds one more object, so that all can be told
			 * apart. */
			bool is_on = rows.count < gains->count ? i <= rows.count :
								 random_below(&launcher->random, 2);

			row.signs[i] = (int8_t)(is_on ? 1 : -1);
			add_object(is_on ? &on : &off, survey, i);
		}
		TRY(launcher_run_pair(launcher, &(struct treatment){ &off, .load = plain->load },
				      &(struct treatment){ &on, .load = plain->load }, &times));
		row.value = log(times.first.at[rows.count] / times.second.at[rows.count]);
		vec_append(&rows, row);
		progress->report(progress->context, "huge pages by object", rows.count, pairs,
				 2 * launcher->launch_ns * (double)(pairs - rows.count));
	}
	regression_fit(&fit, &rows, gains->count);
	for (size_t i = 0; i < gains->count; i++)
		gains->at[i].speedup = estimate_exp(regression_coefficient(&fit, i));
	return NULL;
}

/* Returns an object's gain if it exceeds @margins times its margin, and otherwise 0. */
static double clear_gain(const struct gain_record *gain, double margins)
{
	double value = log(gain->speedup.value), margin = log(gain->speedup.high) - value;

	return value > fmax(margins * margin, COMPARE_MIN_CHANGE) ? value : 0;
}

static double total_gain(const gain_list *gains, double margins)
{
	double total = 0;

	vec_each(gain, gains)
		total += clear_gain(gain, margins);
	return total;
}

void huge_objects_select(gain_list *gains, uint64_t budget_bytes)
{
	/* If no gain is significant, several smaller ones may still be so together. */
	double margins = total_gain(gains, 1) ? 1 : 0.5, total = total_gain(gains, margins),
	       sum = 0;

	/* Without any gain, the best one is still chosen, so that its confirmation gives a
	 * bound. */
	do {
		struct gain_record *best = NULL;
		double best_density = -INFINITY;

		vec_each(gain, gains) {
			double density = total ? clear_gain(gain, margins) / (double)gain->bytes :
						 gain->speedup.value;

			if (!gain->chosen && (uint64_t)gain->bytes <= budget_bytes &&
			    density > MAX(best_density, 0)) {
				best = gain;
				best_density = density;
			}
		}
		if (!best)
			return;
		best->chosen = true;
		budget_bytes -= best->bytes;
		sum += clear_gain(best, margins);
	} while (sum < ENOUGH_GAIN * total);
}

struct error *huge_objects_choose(struct launcher *launcher, const struct treatment *plain,
				  struct plan *survey, gain_list *gains, struct plan *plan)
{
	plan_object_list *objects = &survey->objects;

	vec_sort(objects, by_size);
	name_objects(objects);
	for (size_t i = 0; i < MIN(objects->count, MAX_OBJECTS); i++)
		vec_push(gains, xstrdup(objects->at[i].name), objects->at[i].bytes,
			 .speedup = { NAN, NAN, NAN });
	if (!gains->count)
		return NULL;
	TRY(measure_gains(launcher, plain, survey, gains));
	huge_objects_select(gains, survey->budget_bytes);
	plan->huge_page_bytes = survey->huge_page_bytes;
	plan->budget_bytes = survey->budget_bytes;
	for (size_t i = 0; i < gains->count; i++) {
		objects->at[i].advice = advice_for(&objects->at[i], survey->huge_page_bytes);
		if (gains->at[i].chosen)
			add_object(plan, survey, i);
	}
	return NULL;
}
