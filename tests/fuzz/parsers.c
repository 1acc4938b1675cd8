#include "fuzz/parsers.h"

#include <math.h>

#include "bbprof/throttle.h"
#include "cli/print.h"
#include "commands/command_list.h"
#include "commands/results/profile_diff.h"
#include "memmap/maps.h"
#include "platform/colors.h"
#include "pool/pool_ioctl.h"
#include "regulator/config.h"
#include "render/html.h"
#include "render/plot_script.h"
#include "result/csv.h"
#include "result/write.h"
#include "util/parse.h"

#define HOLDS(condition)                                                   \
	do {                                                               \
		if (!(condition)) {                                        \
			fprintf(stderr, "%s does not hold\n", #condition); \
			abort();                                           \
		}                                                          \
	} while (0)

static bool succeeds(struct error *error)
{
	HOLDS(!error || (error->message && error->hint));
	error_free(error);
	return !error;
}

static void present_view(const struct view *view, FILE *file)
{
	text_render(view, (struct text_style){ 0 }, file);
	free(plot_script(view, 1, &(double){ 0 }));
}

static void present_diffs(const struct profile *profile, FILE *file)
{
	for (enum grouping by = BY_PAGE; by <= BY_REGION; by++) {
		CLEANUP(diff_deinit) struct diff diff = diff_profiles(profile, profile, by);
		CLEANUP(view_deinit) struct view view = { 0 };

		diff_describe(&view, profile, profile, &diff);
		present_view(&view, file);
	}
}

/* Does all that show, plot, report and diff do with @result, short of running gnuplot. */
static void present(const struct result *result)
{
	static const struct view_options variants[] = { { .rows = 100 },
							{ .by = "region" },
							{ .detailed = true } };
	AUTO_FREE char *text = NULL;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		CLEANUP(view_deinit)
		struct view view = cli_view(
			&(struct cli){ .commands = commands, .view = variants[i] }, result);
		struct view without_plots = view;

		present_view(&view, file);
		without_plots.plots.count = 0;
		html_render(&(struct view){ 0 }, &without_plots, 1, NULL, file, NULL);
	}
	for (const struct field *field = result->kind->schema; field->key; field++) {
		if (field->type == FIELD_LIST)
			csv_print_result(result, field, file);
	}
	if (result->kind == &profile_kind)
		present_diffs((const struct profile *)result, file);
	fclose(file);
	HOLDS(!memchr(text, '\033', bytes));
}

static void try_result(const char *text, size_t bytes)
{
	result_kind_list kinds AUTO_VEC = cli_result_kinds(&(struct cli){ .commands = commands });
	struct result_source source = { "file", bytes & 8 ? "drop" : NULL };
	CLEANUP(result_free) struct result *result = NULL, *again = NULL;
	AUTO_FREE char *written = NULL;

	if (!succeeds(result_parse(kinds.at, &source, text, bytes, &result)))
		return;
	present(result);

	FILE *file = xmemstream(&written, &bytes);

	result_write(result, file);
	fclose(file);
	if (!succeeds(result_parse(kinds.at, &source, written, bytes, &again)))
		return;

	const struct field *list = schema_main_list(result->kind->schema, result);

	HOLDS(again->kind == result->kind);
	HOLDS(((struct record_list *)field_member(list, again))->count ==
	      ((struct record_list *)field_member(list, result))->count);
}

static void try_maps(const char *text)
{
	CLEANUP(maps_deinit) struct maps maps;

	maps_parse(&maps, xstrdup(text));
	vec_each(vma, &maps.vmas) {
		HOLDS(vma->range.start < vma->range.end && strlen(vma->path) < strlen(text));
		maps_find(&maps, vma->range.start);
	}
}

static void try_colors(const char *text)
{
	struct colors colors, again;

	if (!succeeds(colors_parse(text, &colors)))
		return;

	AUTO_FREE char *name = colors_format(&colors);

	HOLDS(succeeds(colors_parse(name + strlen("colors:"), &again)));
	HOLDS(colors_count(&colors) && again.total == colors.total &&
	      !memcmp(again.bits, colors.bits, sizeof(colors.bits)));
}

static void try_values(const char *text)
{
	struct bbprof_throttle throttle;
	struct stress_spec stress;
	struct amount amount;
	struct model model;
	unsigned int bits = 0;
	uint64_t number;
	double real;
	cpu_set_t set;

	HOLDS(!parse_size(text, &number) || (number >= 1 && number <= 1000000000000000));
	HOLDS(!parse_duration(text, &number) || number >= 1);
	HOLDS(!parse_integer(text, 3, 99, &number) || (number >= 3 && number <= 99));
	HOLDS(!parse_rate(text, &real) || (real >= 1 && isfinite(real)));
	HOLDS(!parse_percent(text, &real) || (real >= 0 && isfinite(real)));
	HOLDS(!parse_real(text, &real) || (real >= 0 && isfinite(real)));
	HOLDS(!amount_parse(text, &amount) || (amount.value > 0 && isfinite(amount.value)));
	HOLDS(!cpus_parse(text, &set) || CPU_COUNT(&set));
	HOLDS(!stress_parse(text, &stress) || stress.op <= KPROFILER_OP_CHASE);
	HOLDS(!bbprof_throttle_parse(text, &throttle) || throttle.idles <= BBPROF_MOST_IDLES);
	HOLDS(!regions_parse(text, &bits) || (bits && bits <= REGIONS_ALL));
	HOLDS(!succeeds(module_pools_check_name(text)) || !strpbrk(text, "/: \n"));
	HOLDS(!succeeds(model_parse(text, false, &model)) || model.count);
	access_parse_ops(text, &bits);
	try_colors(text);
}

void parsers_try(enum parser parser, const void *data, size_t bytes)
{
	AUTO_FREE char *text = memcpy(xcalloc(bytes + 1, 1), data, bytes);

	if (parser == PARSER_MAPS)
		try_maps(text);
	else if (parser == PARSER_VALUES)
		try_values(text);
	else
		try_result(text, bytes);
}
