#include "plan/plan_record.h"

#include "platform/memory.h"
#include "util/page.h"

#define MIGRATE_HERE_HINT "run \"bbprof migrate\" on this machine"
/* Limits the range that a plan may list for moving, since each page of it gets a record. */
#define MAX_MOVED_BYTES (64LL << 30)

static const char *const allocated_names[] = { "once", "before_call", "in_call", NULL };

#define RECORD struct plan_object
static const struct field plan_object_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, ENUM, .names = region_names),
	OPTIONAL("bytes", bytes, COUNT, 0),
	FIELD("stack", stack, WORDS, .omitted_if_empty = true),
	FIELD("allocated", allocated, ENUM, .names = allocated_names),
	OPTIONAL("advice", advice, TEXT_OR_NULL, 0),
	OPTIONAL("mapping", mapping, TEXT_OR_NULL, 0),
	OPTIONAL("offset_bytes", offset_bytes, INTEGER, 0),
	OPTIONAL("whole", whole, BOOL, false),
	{ 0 },
};
#undef RECORD

static const char *check_object(const void *record)
{
	const struct plan_object *object = record;

	return object->mapping && object->bytes > MAX_MOVED_BYTES ? "bytes" : NULL;
}

#define RECORD struct plan
const struct field plan_schema[] = {
	OPTIONAL("pool", pool, TEXT_OR_NULL, 0),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	SPEEDUP_FIELDS,
	OPTIONAL("pairs", pairs, COUNT, 0),
	OPTIONAL("calls", calls, COUNT, 0),
	OPTIONAL("huge_page_bytes", huge_page_bytes, COUNT, 0),
	OPTIONAL("budget_bytes", budget_bytes, COUNT, 0),
	LIST("objects", objects, plan_object_schema, .check = check_object),
	{ 0 },
};
#undef RECORD

void plan_deinit(struct plan *plan)
{
	schema_deinit(plan_schema, plan);
	*plan = (struct plan){ 0 };
}

struct plan_object plan_object_copy(const struct plan_object *object)
{
	struct plan_object copy = *object;

	copy.name = xstrdup(object->name);
	copy.advice = object->advice ? xstrdup(object->advice) : NULL;
	copy.mapping = object->mapping ? xstrdup(object->mapping) : NULL;
	copy.stack = (string_list){ 0 };
	vec_each(site, &object->stack)
		vec_push(&copy.stack, xstrdup(*site));
	return copy;
}

void plan_objects_deinit(plan_object_list *objects)
{
	vec_each(object, objects)
		schema_deinit(plan_object_schema, object);
	vec_free(objects);
}

uint64_t plan_bytes(const struct plan *plan)
{
	uint64_t bytes = 0;

	vec_each(object, &plan->objects)
		bytes += object->bytes;
	return bytes;
}

static bool is_allocation(const struct page_record *page)
{
	return page->object && (page->region == REGION_HEAP || page->region == REGION_ANON);
}

static const char *owner_of(const struct page_record *page)
{
	return is_allocation(page) ? page->object : page->mapping;
}

static int64_t offset_in_owner(const struct page_record *page)
{
	return is_allocation(page) ? page->object_offset_bytes :
				     page->offset * (int64_t)page_bytes();
}

static int compare_owners(const struct page_record *a, const struct page_record *b)
{
	return strcmp(owner_of(a), owner_of(b)) ?: ORDER(a->region, b->region);
}

static int by_owner_and_offset(const void *left, const void *right)
{
	const struct page_record *a = *(const struct page_record *const *)left,
				 *b = *(const struct page_record *const *)right;

	return compare_owners(a, b) ?: ORDER(offset_in_owner(a), offset_in_owner(b));
}

/*
 * Adds the @count sorted @pages of one allocation or mapping. An allocation moves whole if they are
 * most of its pages in the profile, and otherwise each run of adjacent pages is an object.
 */
static void add_owner(struct plan *plan, const struct profile *profile,
		      const struct page_record **pages, size_t count)
{
	const int64_t bytes = (int64_t)page_bytes();
	bool is_allocated = is_allocation(*pages);
	size_t touched = 0;

	vec_each(page, &profile->pages)
		touched += is_allocated && !compare_owners(page, *pages);

	bool whole = is_allocated && 2 * count > touched;

	for (size_t i = 0; i < count; i++) {
		if (!i ||
		    (!whole && offset_in_owner(pages[i]) > offset_in_owner(pages[i - 1]) + bytes))
			vec_push(&plan->objects, xstrdup(pages[i]->object ?: pages[i]->mapping),
				 pages[i]->region,
				 .mapping = is_allocated ? NULL : xstrdup(pages[i]->mapping),
				 .offset_bytes = whole ? 0 : offset_in_owner(pages[i]),
				 .whole = whole);
		plan->objects.at[plan->objects.count - 1].bytes += bytes;
	}
}

void plan_add_pages(struct plan *plan, const struct profile *profile,
		    const struct page_record *const *pages, size_t count)
{
	VEC(const struct page_record *) sorted AUTO_VEC = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&sorted, pages[i]);
	vec_sort(&sorted, by_owner_and_offset);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && !compare_owners(sorted.at[first], sorted.at[end]);)
			end++;
		add_owner(plan, profile, sorted.at + first, end - first);
	}
}

#define RECORD struct plan_file
static const struct field file_schema[] = {
	METHOD_HEADER,
	OPTIONAL("plan_summary", summary, TEXT_OR_NULL, 0),
	OBJECT("plan", plan, plan_schema),
	LIST("points", points, ((const struct field[]){ { 0 } }), .is_main = true),
	{ 0 },
};
#undef RECORD

struct error *plan_file_load(struct plan_file *file, const char *path)
{
	static const struct result_kind kind = { "migrate", sizeof(struct plan_file),
						 .schema = file_schema };

	file->head.kind = &kind;
	TRY(result_load(&file->head, &(struct result_source){ .path = path }));
	if (!file->plan.pool && file->plan.objects.count)
		return result_damaged(path, "its plan has no \"pool\"");
	if (file->summary || file->plan.pool)
		return NULL;
	return error_new(STATUS_USAGE, "measure it again with \"bbprof migrate\"",
			 "%s is from a release of bbprof that made no plans", path);
}

struct error *plan_file_check_machine(const struct plan_file *file, const char *path)
{
	CLEANUP(machine_record_deinit) struct machine_record machine;
	int64_t huge_bytes = file->plan.huge_page_bytes;

	machine_record_init(&machine, 0);
	if (strcmp(file->head.machine.cpu, machine.cpu) != 0 ||
	    strcmp(file->head.machine.arch, machine.arch) != 0)
		return error_new(STATUS_USAGE, MIGRATE_HERE_HINT,
				 "%s is a plan for another machine: it was measured on %s (%s), "
				 "and this is %s (%s)",
				 path, file->head.machine.cpu, file->head.machine.arch, machine.cpu,
				 machine.arch);
	if (huge_bytes && huge_bytes != (int64_t)memory_huge_page_bytes())
		return error_new(STATUS_USAGE, MIGRATE_HERE_HINT,
				 "%s is a plan for another machine: this one has no transparent "
				 "huge pages of %s",
				 path, text_size((double)huge_bytes).text);
	return NULL;
}
