#include "experiment/top_pages.h"

#include <inttypes.h>
#include <sys/param.h>

#include "experiment/profile_match.h"
#include "util/text.h"

/* A warning names at most this many pages, so that it stays short. */
#define MAX_NAMED_PAGES 6U

struct error *top_pages_init(struct top_pages *top_pages, const struct profile *profile,
			     const char *name, unsigned int regions, size_t top)
{
	const char *where = regions == REGIONS_ALL ? "" : " in those regions";
	size_t significant = 0;

	top_pages->profile = profile;
	vec_each(page, &profile->pages) {
		if (!(regions & 1U << page->region))
			continue;
		vec_push(&top_pages->pages, page);
		significant += page->significant;
	}
	if (!top_pages->pages.count)
		return error_new(STATUS_USAGE, "\"bbprof show\" lists its regions",
				 "%s has no pages%s", name, where);
	if (top == TOP_SIGNIFICANT && !significant)
		return error_new(STATUS_USAGE, "to move some anyway, give --top K or --top all",
				 "no page%s matters, according to %s", where, name);
	if (top != TOP_ALL && top > top_pages->pages.count)
		return error_hint(error_new(STATUS_USAGE, NULL,
					    "--top %zu is beyond the profile: %s has %s%s", top,
					    name, text_count(top_pages->pages.count, "page").text,
					    where),
				  "give --top 1 to %zu, or --top all", top_pages->pages.count);
	top_pages->pages.count = MIN(top ?: significant, top_pages->pages.count);
	return NULL;
}

void top_pages_deinit(struct top_pages *top_pages)
{
	vec_free(&top_pages->pages);
	free(top_pages->indices);
	*top_pages = (struct top_pages){ 0 };
}

size_t top_pages_match(struct top_pages *top_pages, const struct mapping_table *mappings,
		       const struct footprint *footprint)
{
	size_t found = 0;

	top_pages->indices = xcalloc(top_pages->pages.count, sizeof(*top_pages->indices));
	for (size_t i = 0; i < top_pages->pages.count; i++) {
		top_pages->indices[i] =
			match_page(mappings, footprint, top_pages->profile, top_pages->pages.at[i]);
		found += top_pages->indices[i] != MATCH_NONE;
	}
	return found;
}

static bool is_node(const struct pool *pool)
{
	return pool && pool->node != MEMORY_ALL_NODES;
}

void top_pages_warn_unpinned(const struct pool *pool, warning_list *warnings)
{
	if (pool && pool->ops->pinning_hint)
		warning_add(warnings, "not_pinned", pool->ops->pinning_hint,
			    "pages in %s are not pinned, so a fork or compaction can undo the "
			    "placement",
			    pool->name);
}

void top_pages_warn(const struct top_pages *top_pages, const struct pool *pool,
		    const struct pool *rest, warning_list *warnings)
{
	if ((is_node(pool) || is_node(rest)) && !top_pages->profile->method.pool)
		warning_add(warnings, "cache_profile",
			    "rank the pages by moving them: bbprof profile --backend move --pool "
			    "node:N",
			    "the profile says what pages gain from being cached, and a page that "
			    "stays cached gains nothing from faster memory");
	top_pages_warn_unpinned(rest, warnings);
	top_pages_warn_unpinned(pool, warnings);
	match_warn_incomplete(top_pages->profile, warnings);
}

static void warn_of_unmoved(const unmoved_list *unmoved, warning_list *warnings)
{
	AUTO_FREE char *names = NULL;
	size_t bytes;
	FILE *list = xmemstream(&names, &bytes);

	for (size_t i = 0; i < MIN(unmoved->count, MAX_NAMED_PAGES); i++) {
		const struct unmoved_record *page = &unmoved->at[i];

		fprintf(list, "%s%s%+" PRId64 " (%s)", i ? ", " : "", page->mapping, page->offset,
			page->reason);
	}
	fclose(list);
	warning_add(warnings, "unmoved_pages",
		    "-v lists them all; a profile made with this same input matches best",
		    "%s could not be moved: %s%s", text_count(unmoved->count, "page").text, names,
		    unmoved->count > MAX_NAMED_PAGES ? ", and more" : "");
}

void top_pages_list_unmoved(const struct top_pages *top_pages, const struct placer *placer,
			    const struct mapping_table *mappings, const struct footprint *footprint,
			    unmoved_list *unmoved, warning_list *warnings)
{
	for (size_t i = 0; i < top_pages->pages.count; i++) {
		const struct page_record *page = top_pages->pages.at[i];

		if (top_pages->indices[i] == MATCH_NONE)
			vec_push(unmoved, page->region, xstrdup(page->mapping), page->offset,
				 xstrdup("this call does not touch it"), 1);
	}
	for (size_t i = 0; i < placer->count; i++) {
		const struct placement *state = &placer->pages[i];
		const struct page *page = &footprint->pages.at[i];

		if (state->failures)
			vec_push(unmoved, page->region, mapping_table_name(mappings, page->mapping),
				 page->offset, xstrdup(placer_reason(state->last_failure)),
				 (double)state->failures / (double)state->tries);
	}
	warning_remove(warnings, "unmoved_pages");
	if (unmoved->count)
		warn_of_unmoved(unmoved, warnings);
}

#define RECORD struct unmoved_record
const struct field unmoved_schema[] = {
	REQUIRED("region", region, ENUM, .names = region_names),
	REQUIRED("mapping", mapping, TEXT),
	REQUIRED("offset", offset, INTEGER),
	OPTIONAL("reason", reason, TEXT, 0),
	OPTIONAL("share_of_trials", share, REAL, NAN),
	{ 0 },
};
#undef RECORD

void unmoved_describe(const unmoved_list *unmoved, string_list *lines)
{
	vec_each(page, unmoved)
		string_list_addf(lines, "unmoved: %s%+" PRId64 ": %s", page->mapping, page->offset,
				 page->reason);
}

void unmoved_list_deinit(unmoved_list *unmoved)
{
	vec_each(page, unmoved)
		schema_deinit(unmoved_schema, page);
	vec_free(unmoved);
}
