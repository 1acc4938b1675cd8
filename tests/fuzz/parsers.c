#include "fuzz/parsers.h"

#include <math.h>

#include "bbprof/throttle.h"
#include "commands/results/profile_diff.h"
#include "experiment/profile_legacy.h"
#include "memmap/maps.h"
#include "output/plot.h"
#include "output/table.h"
#include "platform/colors.h"
#include "pool/module_pools.h"
#include "regulator/config.h"
#include "render/html.h"
#include "render/shell_quote.h"
#include "result/csv.h"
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

static void present_profile(const struct result *profile, const struct table_style *style,
			    FILE *file)
{
	html_map(file, profile);
	html_objects(file, profile);
	html_pages(file, profile);
	for (enum grouping by = BY_PAGE; by <= BY_REGION; by++) {
		CLEANUP(diff_deinit) struct diff diff = diff_profiles(profile, profile, by);

		table_print_diff((struct result[]){ *profile, *profile }, &diff, style, file);
		table_print_totals(profile, by, style, file);
	}
}

/* All that show, plot, report and diff do with it, short of running gnuplot. */
static void present(const struct result *result)
{
	static void (*const pages[RESULT_KINDS])(FILE *, const struct result *) = {
		[RESULT_RANK] = html_points,
		[RESULT_MIGRATE] = html_scenarios,
		[RESULT_MEMBENCH] = html_bench,
		[RESULT_ROI] = html_traffic,
	};
	const struct table_style style = { .rows = 100 };
	AUTO_FREE char *text = NULL;
	size_t bytes;
	double inches;
	FILE *file = xmemstream(&text, &bytes);

	table_print(result, &style, file);
	table_print_conclusion(result, file);
	for (int by = 0; by < BREAKDOWNS; by++)
		csv_print(result, (enum breakdown)by, file);
	if (result->kind == RESULT_PROFILE)
		present_profile(result, &style, file);
	else
		(pages[result->kind] ?: html_view)(file, result);
	fclose(file);
	HOLDS(!memchr(text, '\033', bytes));
	free(command_of(result));
	free(plot_script(&(struct plot_input){ result, "label" }, 1, VIEW_BOTH, &inches));
}

static void try_result(enum parser parser, const char *text, size_t bytes)
{
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(result_deinit) struct result again = { 0 };
	AUTO_FREE char *written = NULL;

	if (!succeeds(parser == PARSER_LEGACY ?
			      legacy_parse(&result, text, bytes, "old", bytes & 8) :
			      result_parse(&result, text, bytes, "new")))
		return;
	present(&result);

	FILE *file = xmemstream(&written, &bytes);

	result_write(&result, file);
	fclose(file);
	if (succeeds(result_parse(&again, written, bytes, "written")))
		HOLDS(again.kind == result.kind && again.pages.count == result.pages.count);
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
	HOLDS(!succeeds(registry_check_name(text)) || !strpbrk(text, "/: \n"));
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
		try_result(parser, text, bytes);
}
