/* bbprof pools lists, makes, removes and checks pools. */
#include <ctype.h>
#include <sys/param.h>

#include "cli/print.h"
#include "pool/color_conflict.h"
#include "pool/pool_module.h"

#define DEFAULT_BYTES (16U << 20)
#define USAGE "usage: bbprof pools [create NAME POOL | remove NAME | check POOL]"

struct pools_options {
	struct cli cli;
	bool exclusive;
	uint64_t size_bytes; /* or 0 */
};

#define OPTIONS struct pools_options
static const struct cli_option option_table[] = {
	FLAG("exclusive", exclusive, "create: take every free frame of the colors from the system"),
	OPTION("size", "SIZE", size_bytes, option_size, "create: take this much instead (16M)"),
	OPTION_GROUP(format_options, cli),
	{ 0 },
};

struct pool_listing {
	pool_record_list pools;
};

#define RECORD struct pool_listing
static const struct field listing_schema[] = { LIST("pools", pools, pool_schema, .is_main = true),
					       { 0 } };
#undef RECORD

static void print_pools(const struct cli *cli, const pool_record_list *pools,
			const warning_list *warnings)
{
	CLEANUP(view_deinit) struct view view = { 0 };
	struct table *table = table_add(&view.tables, "Pools");

	TABLE_HEADINGS(table, "pool", "kind", "#size", "#used", "colors or start");
	vec_each(pool, pools) {
		AUTO_FREE char *exclusive =
			xasprintf(", exclusive except for %.1f%% that it could not take",
				  100 * pool->untaken_share);

		table_name(table, pool->name, 0);
		table_name(table, pool->kind, 0);
		table_value(table, (double)pool->size_bytes, text_size);
		table_value(table, (double)pool->used_bytes, text_size);
		table_cell(table, NAN, "%s%s%s",
			   pool->colors	       ?:
				   pool->start ?:
						 "",
			   pool->exclusive ? exclusive : "",
			   pool->movable ? "" : ", for mmap only");
	}
	cli_print_record(cli, "pools", listing_schema, &(struct pool_listing){ *pools }, &view);
	console_print_warnings(warnings);
}

static struct error *list(struct pools_options *options)
{
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(pool_records_deinit) pool_record_list pools = { 0 };
	struct last_cache cache = colors_last_cache();

	TRY(pool_list_all(&pools, &warnings));
	print_pools(&options->cli, &pools, &warnings);
	if (options->cli.format == FORMAT_TABLE && cache.colors)
		console_note(
			&options->cli.console,
			"colors:LIST is a pool too; the last-level cache of %s has the colors 0-%u",
			text_size((double)cache.bytes).text, cache.colors - 1);
	return NULL;
}

static struct error *create(struct pools_options *options)
{
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(pool_records_deinit) pool_record_list pools = { 0 };

	if (options->exclusive && options->size_bytes)
		return error_new(
			STATUS_USAGE, "leave --size or --exclusive out",
			"an exclusive pool takes all free frames of its colors, and has no --size");
	TRY(pool_module_create(&pools, options->cli.operands.at[1], options->cli.operands.at[2],
			       options->exclusive  ? 0 :
			       options->size_bytes ?:
						     DEFAULT_BYTES,
			       &warnings));
	print_pools(&options->cli, &pools, &warnings);
	return NULL;
}

static struct error *remove_pool(struct pools_options *options)
{
	return pool_module_remove(options->cli.operands.at[1]);
}

struct check_record {
	const char *pool, *conflict, *summary;
	struct color_conflict_check check;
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

static void print_check(const struct cli *cli, const struct check_record *record)
{
	const struct color_conflict_check *check = &record->check;
	CLEANUP(view_deinit) struct view view = { 0 };

	string_list_addf(&view.findings, "%c%s.", toupper((unsigned char)record->summary[0]),
			 record->summary + 1);
	if (isfinite(check->confined_ns)) {
		struct table *table = table_add(&view.tables, "A load from a buffer of %s takes",
						text_size((double)check->bytes).text);

		table->caption_is_needed = true;
		TABLE_HEADINGS(table, "#in one color of the pool", "#in all colors",
			       "#from memory");
		table_cell(table, check->confined_ns, "%.1f ns", check->confined_ns);
		table_cell(table, check->spread_ns, "%.1f ns", check->spread_ns);
		table_cell(table, check->memory_ns, "%.1f ns", check->memory_ns);
	}
	cli_print_record(cli, "pool_check", check_schema, record, &view);
}

static struct error *check(struct pools_options *options)
{
	CLEANUP(pool_close) struct pool *pool = NULL;
	struct check_record record;

	cpus_pin(0, sched_getcpu());
	TRY(pool_open(options->cli.operands.at[1], &pool));
	TRY(color_conflict_measure(pool, &record.check));

	AUTO_FREE char *summary = color_conflict_describe(&record.check, pool);

	record.pool = pool->name;
	record.conflict = color_conflict_names[record.check.conflict];
	record.summary = summary;
	print_check(&options->cli, &record);
	return NULL;
}

static struct error *run_pools(void *parsed)
{
	struct pools_options *options = parsed;
	static const struct {
		const char *name;
		size_t operands;
		struct error *(*run)(struct pools_options *options);
	} actions[] = { { "list", 1, list },
			{ "create", 3, create },
			{ "remove", 2, remove_pool },
			{ "check", 2, check } };
	const char *name = options->cli.operands.count ? options->cli.operands.at[0] : "list";

	if ((options->exclusive || options->size_bytes) && strcmp(name, "create") != 0)
		return error_new(STATUS_USAGE, USAGE, "--exclusive and --size are for \"create\"");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (strcmp(name, actions[i].name) != 0)
			continue;
		if (MAX(options->cli.operands.count, 1U) == actions[i].operands)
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
	COMMAND_OPTIONS(option_table),
	.max_operands = 3,
	.run = run_pools,
};
