#include "experiment/page_names.h"

#include "symbols/name_matching.h"
#include "util/text.h"

struct page_names page_names_find(const struct session *session)
{
	return (struct page_names){ session,
				    alloc_map_find_pages(&session->tracker.alloc_map,
							 &session->footprint, &session->accesses) };
}

void page_names_deinit(struct page_names *names)
{
	page_allocations_deinit(&names->allocations);
}

/*
 * Returns the symbol with the most accesses in page @index, or without any, the one that fills most
 * of it; or NULL. Sets *@start to the page's link-time address.
 */
static const struct symbol *find_symbol(const struct session *session, size_t index,
					uint64_t *start)
{
	const struct page *page = &session->footprint.pages.at[index];
	const struct object *object =
		mapping_table_object(&session->target.mappings, page->mapping);
	const struct symbol *best = NULL, *last = NULL;
	size_t best_count = 0, count = 0;

	if (!object || page->region == REGION_FILE)
		return NULL;
	*start = object->span.start + page->offset * page_bytes();
	for (size_t i = accesses_search(&session->accesses, index, 0);
	     i < session->accesses.count && session->accesses.at[i].page == index; i++) {
		uint64_t address = *start + session->accesses.at[i].offset_bytes;
		const struct symbol *symbol =
			object_main_symbol(object, (struct range){ address, address + 1 });

		count = symbol == last ? count + 1 : 1;
		last = symbol;
		if (symbol && count > best_count) {
			best_count = count;
			best = symbol;
		}
	}
	/* In a library, the function that fills a page is seldom the one that runs there. */
	if (!best && page->executable && page->region == REGION_LIBS && session->accesses.count)
		return NULL;
	return best ?: object_main_symbol(object, (struct range){ *start, *start + page_bytes() });
}

static char *symbol_name(const struct symbol *symbol)
{
	AUTO_FREE char *name = name_readable(symbol->name, false);

	return text_utf8(name);
}

struct page_record page_names_record(const struct page_names *names, size_t index)
{
	const struct session *session = names->session;
	const struct page *page = &session->footprint.pages.at[index];
	const struct page_allocation *allocation = &names->allocations.pages[index];
	struct page_record record = {
		page->region,	mapping_table_name(&session->target.mappings, page->mapping),
		page->offset,	.min_ns = NAN,
		.mean_ns = NAN, .max_ns = NAN
	};
	uint64_t start = 0;
	const struct symbol *symbol = find_symbol(session, index, &start);

	if (symbol) {
		record.object = symbol_name(symbol);
		record.object_offset_bytes = (int64_t)(start - symbol->address);
	} else if (allocation->name) {
		record.object = text_utf8(allocation->name);
		record.object_offset_bytes = allocation->offset_bytes;
	}
	return record;
}

/* Returns the variable that page @index belongs to, or NULL. A library's small ones do not count.
 */
static const struct symbol *find_variable(const struct session *session, size_t index)
{
	const struct page *page = &session->footprint.pages.at[index];
	const struct symbol *symbol =
		page->executable ? NULL : find_symbol(session, index, &(uint64_t){ 0 });

	return symbol && (page->region != REGION_LIBS || symbol->bytes >= page_bytes()) ? symbol :
											  NULL;
}

char *page_names_object(const struct page_names *names, size_t index)
{
	const struct session *session = names->session;
	const struct page *page = &session->footprint.pages.at[index];
	const char *allocation = names->allocations.pages[index].name;
	AUTO_FREE char *mapping = mapping_table_name(&session->target.mappings, page->mapping);

	if (page->region == REGION_STACK || page->region == REGION_FILE)
		return xstrdup(mapping);
	if (page->region == REGION_HEAP || page->region == REGION_ANON)
		return allocation ? text_utf8(allocation) : xstrdup(mapping);
	if (page->executable)
		return xasprintf("code of %s", mapping);

	const struct symbol *symbol = find_variable(session, index);

	return symbol ? symbol_name(symbol) : xasprintf("data of %s", mapping);
}

char *page_names_source(const struct page_names *names, size_t index)
{
	const struct session *session = names->session;
	const struct page *page = &session->footprint.pages.at[index];
	const struct symbol *symbol = find_variable(session, index);

	return symbol ? debuginfo_variable_source(
				&mapping_table_object(&session->target.mappings, page->mapping)
					 ->debug,
				symbol->address) :
			NULL;
}
