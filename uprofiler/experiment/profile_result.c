/* Looks up and orders the pages of a profile. Its schema is in profile_schema.c. */
#include "experiment/profile_result.h"

#include "backend/backend.h"

struct error *profile_load(struct profile *profile, const char *path)
{
	return result_load(&profile->head, &(struct result_source){ .path = path });
}

struct error *profile_of(struct result *result, const char *path, struct profile **profile)
{
	*profile = (struct profile *)result;
	return result_check_kind(result, &profile_kind, path);
}

bool profile_is_legacy(const struct profile *profile)
{
	return profile->pages.count && profile->pages.at->cycles.value > 0;
}

bool profile_has_cold_start(const void *profile)
{
	return ((const struct profile *)profile)->cold.warm_ns.value > 0;
}

bool profile_pages_start_cold(const struct profile *profile)
{
	const struct backend_ops *ops = backend_find(profile->method.backend);

	return ops && ops->evicts_once;
}

static int by_cold_cost(const void *left, const void *right)
{
	const struct object_record *a = left, *b = right;

	return ORDER(round(b->cold_cost_ns.value), round(a->cold_cost_ns.value)) ?:
		       strcmp(a->name, b->name);
}

void profile_sort_objects(struct profile *profile)
{
	vec_sort(&profile->objects, by_cold_cost);
}

double page_weight(const struct page_record *page)
{
	return page->significant && page->impact.value > 0 ? page->impact.value : 0;
}

const struct event_delta_record *page_event_delta(const struct page_record *page, enum meter kind,
						  const char *name)
{
	vec_each(delta, &page->deltas[kind]) {
		if (strcmp(delta->name, name) == 0)
			return delta;
	}
	return NULL;
}

/* Returns the change that @page causes in the meter @name, or -INFINITY so that it sorts last. */
static double delta_on(const struct page_record *page, const char *name)
{
	const struct event_delta_record *delta = page_event_delta(page, METER_EVENT, name) ?:
							 page_event_delta(page, METER_PHASE, name);

	return delta ? delta->change.value : -INFINITY;
}

static int by_importance(const void *left, const void *right, void *meter)
{
	const struct page_record *a = left, *b = right;
	int order = meter ? ORDER(delta_on(b, meter), delta_on(a, meter)) : 0;

	return order					       ?:
		       ORDER(b->impact.value, a->impact.value) ?:
		       strcmp(a->mapping, b->mapping)	       ?:
								 ORDER(a->offset, b->offset);
}

static int by_location(const void *left, const void *right)
{
	const struct page_record *a = *(const struct page_record *const *)left;
	const struct page_record *b = *(const struct page_record *const *)right;

	return ORDER(a->offset, b->offset) ?: strcmp(a->mapping, b->mapping);
}

const struct page_record *profile_restore_order(struct profile *profile)
{
	VEC(const struct page_record *) located AUTO_VEC = { 0 };
	const struct page_record *pages = profile->pages.at;
	char *meter = profile->ranked_by;
	bool sorted = true;

	/*
	 * Stored values are rounded. Sort only if necessary, so that pages with equal stored values
	 * keep the order that their exact values gave them.
	 */
	for (size_t i = 1; i < profile->pages.count; i++)
		sorted &= meter ? delta_on(&pages[i - 1], meter) >= delta_on(&pages[i], meter) :
				  pages[i - 1].impact.value >= pages[i].impact.value;
	if (!sorted)
		qsort_r(profile->pages.at, profile->pages.count, sizeof(*pages), by_importance,
			meter);
	vec_each(page, &profile->pages)
		vec_push(&located, page);
	vec_sort(&located, by_location);
	for (size_t i = 1; i < located.count; i++) {
		if (!by_location(&located.at[i - 1], &located.at[i]))
			return located.at[i];
	}
	return NULL;
}

struct error *profile_rank_by(struct profile *profile, const char *name)
{
	AUTO_FREE char *known = xstrdup("time");
	const struct meter_record *found = NULL;

	for (int kind = 0; kind < METER_KINDS; kind++) {
		vec_each(meter, &profile->meters[kind]) {
			AUTO_FREE char *before = known;

			known = xasprintf("%s, %s", before, meter->name);
			found = strcmp(meter->name, name) == 0 ? meter : found;
		}
	}
	if (!found && strcmp(name, "time") != 0)
		return error_hint(error_new(STATUS_USAGE, NULL,
					    "the profile has no event or phase \"%s\"", name),
				  "--rank-by takes one of: %s", known);
	if (found && !found->seen)
		return error_new(STATUS_USAGE,
				 "rank by time, or by an event or phase that occurs in the call",
				 "\"%s\" never occurred, so it cannot rank the pages", name);
	free(profile->ranked_by);
	profile->ranked_by = found ? xstrdup(name) : NULL;
	if (profile->pages.count)
		qsort_r(profile->pages.at, profile->pages.count, sizeof(*profile->pages.at),
			by_importance, profile->ranked_by);
	return NULL;
}

char *object_record_label(const struct object_record *object)
{
	return object->source ? xasprintf("%s (%s)", object->name, object->source) :
				xstrdup(object->name);
}
