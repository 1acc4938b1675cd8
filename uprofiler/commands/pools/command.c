#include <math.h>
#include <sys/param.h>

#include "cli/console.h"
#include "output/document.h"
#include "pool/color_conflict.h"
#include "pool/pool_list.h"
#include "result/csv.h"
#include "util/text.h"

#define USUAL_BYTES (16U << 20)
#define USAGE "usage: bbprof pools [create NAME POOL | remove NAME | check POOL]"

static void print_table(const inventory *pools)
{
	int width = (int)strlen("default");

	vec_each(pool, pools)
		width = MAX(width, (int)strlen(pool->name));
	printf("%-*s  %-9s %9s %9s  %s\n", width, "pool", "kind", "size", "used",
	       "colors or start");
	vec_each(pool, pools) {
		AUTO_FREE char *name = text_printable(pool->name);

		printf("%-*s  %-9s %9s %9s", width, name, pool->kind,
		       text_size((double)pool->size_bytes).text,
		       text_size((double)pool->used_bytes).text);
		if (pool->colors || pool->start)
			printf("  %s", pool->colors ?: pool->start);
		if (pool->exclusive)
			printf(", exclusive but for %.1f%% that it could not take",
			       100 * pool->untaken_share);
		puts(pool->movable ? "" : ", for mmap only");
	}
}

static void print_pools(const struct options *options, const inventory *pools,
			const warning_list *warnings)
{
	if (options->format == FORMAT_JSON) {
		document_print(
			DOCUMENT_ADD_LIST(document_new("pools"), "pools", pool_schema, pools),
			stdout);
	} else if (options->format == FORMAT_CSV) {
		CSV_PRINT_LIST(pool_schema, pools, stdout);
	} else {
		print_table(pools);
	}
	fflush(stdout);
	vec_each(warning, warnings)
		console_print_warning(warning->message, warning->hint);
}

static struct error *list(const struct options *options)
{
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(inventory_deinit) inventory pools = { 0 };
	struct last_cache cache = colors_last_cache();
	struct console console;

	TRY(inventory_take(&pools, &warnings));
	print_pools(options, &pools, &warnings);
	console_init(&console, options);
	if (options->format == FORMAT_TABLE && cache.colors)
		console_note(
			&console,
			"colors:LIST is a pool too; the last-level cache of %s has the colors 0-%u",
			text_size((double)cache.bytes).text, cache.colors - 1);
	return NULL;
}

static struct error *create(const struct options *options)
{
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(inventory_deinit) inventory pools = { 0 };

	if (options->exclusive && options->size_bytes)
		return error_new(
			STATUS_USAGE, "leave --size or --exclusive out",
			"an exclusive pool takes all free frames of its colors, and has no --size");
	TRY(inventory_create(&pools, options->operands.at[1], options->operands.at[2],
			     options->exclusive	 ? 0 :
			     options->size_bytes ?:
						   USUAL_BYTES,
			     &warnings));
	print_pools(options, &pools, &warnings);
	return NULL;
}

static struct error *remove_pool(const struct options *options)
{
	return inventory_remove(options->operands.at[1]);
}

struct check_record {
	const char *pool, *conflict, *summary;
	struct conflict_check check;
};

#define RECORD struct check_record
static const struct field check_schema[] = {
	REQUIRED("pool", pool, TEXT),
	REQUIRED("conflict", conflict, TEXT),
	REQUIRED("summary", summary, TEXT),
	REQUIRED("size_bytes", check.bytes, COUNT),
	REQUIRED("confined_ns", check.confined_ns, REAL),
	REQUIRED("spread_ns", check.spread_ns, REAL),
	REQUIRED("memory_ns", check.memory_ns, REAL),
	{ 0 },
};
#undef RECORD

static void print_check(const struct check_record *record)
{
	AUTO_FREE char *summary = text_printable(record->summary);

	printf("%c%s.\n", summary[0] - 'a' + 'A', summary + 1);
	if (isfinite(record->check.confined_ns))
		printf("\nA load from a buffer of %s takes\n%8.1f ns in one color of the pool\n"
		       "%8.1f ns in all colors\n%8.1f ns from memory\n",
		       text_size((double)record->check.bytes).text, record->check.confined_ns,
		       record->check.spread_ns, record->check.memory_ns);
}

static struct error *check(const struct options *options)
{
	CLEANUP(pool_close) struct pool *pool = NULL;
	struct check_record record;

	cpus_pin(0, sched_getcpu());
	TRY(pool_open(options->operands.at[1], &pool));
	TRY(conflict_measure(pool, &record.check));

	AUTO_FREE char *summary = conflict_describe(&record.check, pool);

	record.pool = pool->name;
	record.conflict = conflict_names[record.check.conflict];
	record.summary = summary;
	if (options->format == FORMAT_JSON)
		document_print(schema_to_json(check_schema, &record, document_new("pool_check")),
			       stdout);
	else if (options->format == FORMAT_CSV)
		csv_print_list(check_schema, &record, 1, sizeof(record), stdout);
	else
		print_check(&record);
	return NULL;
}

static struct error *run_pools(const struct options *options)
{
	static const struct {
		const char *name;
		size_t operands;
		struct error *(*run)(const struct options *options);
	} actions[] = { { "list", 1, list },
			{ "create", 3, create },
			{ "remove", 2, remove_pool },
			{ "check", 2, check } };
	const char *name = options->operands.count ? options->operands.at[0] : "list";

	if ((options->exclusive || options->size_bytes) && strcmp(name, "create") != 0)
		return error_new(STATUS_USAGE, USAGE, "--exclusive and --size are for \"create\"");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (strcmp(name, actions[i].name) != 0)
			continue;
		if (MAX(options->operands.count, 1U) == actions[i].operands)
			return actions[i].run(options);
		return error_new(STATUS_USAGE, USAGE, "\"bbprof pools %s\" takes %s", name,
				 text_count(actions[i].operands - 1, "argument").text);
	}
	return error_new(STATUS_USAGE, USAGE, "unknown action \"%s\"", name);
}

const struct command pools_command = {
	.name = "pools",
	.operands = "[create NAME POOL | remove NAME | check POOL]",
	.summary = "list, make and remove pools, or check that their colors work",
	.example = "create private colors:0-3/16 --exclusive",
	.groups = OPTIONS_POOLS | OPTIONS_FORMAT,
	.most_operands = 3,
	.run = run_pools,
};
