/* A profile's pages as bars, colored by region: in order of importance, and of address. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/panels.h"
#include "render/gnuplot.h"

#define LEAST_RANKED_BARS 40U
/* More would be thinner than their error bars. */
#define MOST_RANKED_BARS 200U
/* Beyond this, neighbors share a bar, which shows the highest of them. */
#define MOST_ADDRESS_BARS 800.0
/* A longer run of untouched pages is drawn this wide. */
#define WIDEST_GAP 4
#define LABEL_CHARACTERS_ACROSS 108.0

struct bar {
	double x;
	const struct page_record *page;
};

typedef VEC(struct bar) bar_list;

/* A group's bounds for one page would dwarf all else, so its pages get no error bars. */
static struct estimate drawn(const struct page_record *page)
{
	double value = page->impact.value;

	return page->group_pages > 1 ? (struct estimate){ value, value, value } : page->impact;
}

static void set_y_axis(FILE *script, const struct result *profile, const bar_list *bars,
		       bool with_intervals)
{
	double low = 0, high = 0.01;

	vec_each(bar, bars) {
		struct estimate impact = drawn(bar->page);

		low = fmin(low, with_intervals ? fmin(impact.low, impact.value) : impact.value);
		high = fmax(high, with_intervals ? fmax(impact.high, impact.value) : impact.value);
	}
	fprintf(script, "set ylabel '%s (%%)'\nset yrange [%g:%g]\n",
		strcmp(profile->mode, "keep") == 0 ? "Time saved" : "Time added", 100 * low,
		100 * (high + (high - low) * (with_intervals ? 0.18 : 0.05)));
}

/* The columns are x, region, impact and its bounds. */
static void draw_bars(FILE *script, const bar_list *bars, double width, bool with_intervals)
{
	unsigned int regions = 0;

	fputs("$bars << END\n", script);
	vec_each(bar, bars) {
		struct estimate impact = drawn(bar->page);

		fprintf(script, "%.2f %d %g %g %g\n", bar->x, bar->page->region, 100 * impact.value,
			100 * fmin(impact.low, impact.value),
			100 * fmax(impact.high, impact.value));
		regions |= 1U << bar->page->region;
	}
	fputs("END\nplot 0 lc rgb '#444444' lw 0.6 notitle", script);
	for (int region = 0; region < REGION_COUNT; region++) {
		if (regions & 1U << region)
			fprintf(script,
				", $bars using 1:($2 == %d ? $3 : NaN):(%g) with boxes lc rgb '%s' "
				"title '%s'",
				region, width, panel_colors[region % PANEL_COLORS],
				region_names[region]);
	}
	if (with_intervals && bars->count)
		fprintf(script,
			", $bars using 1:4:(0):($5 - $4) with vectors nohead lc rgb '#111111' lw "
			"%g title '95%% interval'",
			bars->count > 60 ? 0.6 : 1.0);
	fputc('\n', script);
}

/* The pages that matter, and enough of the rest to show that they do not. */
static size_t pages_worth_drawing(const struct result *profile)
{
	size_t count = LEAST_RANKED_BARS;

	for (size_t i = 0; i < profile->pages.count; i++) {
		if (profile->pages.at[i].significant)
			count = MAX(count, i + i / 3);
	}
	return MIN(MIN(count, MOST_RANKED_BARS), profile->pages.count);
}

void panel_importance(FILE *script, const struct result *profile)
{
	size_t count = pages_worth_drawing(profile);
	bar_list bars AUTO_VEC = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&bars, (double)i + 1, &profile->pages.at[i]);
	panel_begin(script, profile, "pages by importance");
	set_y_axis(script, profile, &bars, true);
	fputs("set xlabel 'Rank", script);
	if (count < profile->pages.count)
		fprintf(script, " (the top %zu of %zu pages)", count, profile->pages.count);
	fprintf(script, "'\nset xrange [0.3:%zu.7]\nset key horizontal\n", count);
	if (count <= 12)
		fputs("set xtics 1\n", script);
	draw_bars(script, &bars, 0.8, !result_is_legacy(profile));
}

/* Results hold no addresses, so mappings stand in the order that they usually have in memory. */
static int by_address(const void *left, const void *right)
{
	static const int places[] = {
		[REGION_TEXT] = 0, [REGION_DATA] = 0, [REGION_HEAP] = 1,  [REGION_ANON] = 2,
		[REGION_FILE] = 3, [REGION_LIBS] = 4, [REGION_STACK] = 5, [REGION_UNKNOWN] = 6
	};
	const struct page_record *a = ((const struct bar *)left)->page;
	const struct page_record *b = ((const struct bar *)right)->page;

	return ORDER(places[a->region], places[b->region]) ?:
		       strverscmp(a->mapping, b->mapping)  ?:
							     ORDER(a->offset, b->offset);
}

static size_t mapping_end(const bar_list *bars, size_t first)
{
	size_t end = first + 1;

	while (end < bars->count &&
	       strcmp(bars->at[end].page->mapping, bars->at[first].page->mapping) == 0)
		end++;
	return end;
}

/* Numbers each mapping's pages from 0, and returns the room that all of them take. */
static double place_within_mappings(bar_list *bars, size_t *mappings)
{
	double total = 0;

	*mappings = 0;
	for (size_t first = 0, end; first < bars->count; first = end, ++*mappings) {
		end = mapping_end(bars, first);
		for (struct bar *bar = bars->at + first + 1; bar < bars->at + end; bar++)
			bar->x = bar[-1].x +
				 (double)MIN(bar->page->offset - bar[-1].page->offset, WIDEST_GAP);
		total += bars->at[end - 1].x + 1;
	}
	return total;
}

static void label_mapping(FILE *script, const struct bar *first, const struct bar *last,
			  double characters)
{
	if (characters < 5)
		return;
	fputs("set xtics add (", script);
	gnuplot_tic(script, first->page->mapping, (size_t)characters);
	fprintf(script, ".\"\\n%" PRId64, first->page->offset);
	if (last != first)
		fprintf(script, " to %" PRId64, last->page->offset);
	fprintf(script, "\" %.2f)\n", (first->x + last->x) / 2);
}

/* Puts the mappings side by side, each with room for its name, and returns the whole width. */
static double place_mappings(FILE *script, bar_list *bars)
{
	size_t mappings, index = 0;
	double total = place_within_mappings(bars, &mappings);
	double margin = total * fmin(0.17, 1.2 / (double)MAX(mappings, 1U));
	double whole = total + margin * (double)mappings, left = 0;

	for (size_t first = 0, end; first < bars->count; first = end, index++) {
		end = mapping_end(bars, first);

		double width = bars->at[end - 1].x + 1 + margin;

		for (size_t i = first; i < end; i++)
			bars->at[i].x += left + (margin + 1) / 2;
		if (index % 2 && width > whole / 100)
			fprintf(script,
				"set object rect from %.2f, graph 0 to %.2f, graph 1 behind fc rgb "
				"'#f3f3f3' fs solid noborder\n",
				left, left + width);
		label_mapping(script, &bars->at[first], &bars->at[end - 1],
			      LABEL_CHARACTERS_ACROSS * width / whole);
		left += width;
	}
	return fmax(whole, 1);
}

static void keep_highest(bar_list *bars, double width)
{
	size_t kept = 0;

	vec_each(bar, bars) {
		struct bar *last = kept ? &bars->at[kept - 1] : NULL;

		if (!last || floor(last->x / width) != floor(bar->x / width))
			bars->at[kept++] = *bar;
		else if (bar->page->impact.value > last->page->impact.value)
			*last = *bar;
	}
	bars->count = kept;
}

void panel_addresses(FILE *script, const struct result *profile)
{
	bar_list bars AUTO_VEC = { 0 };

	vec_each(page, &profile->pages)
		vec_push(&bars, 0, page);
	vec_sort(&bars, by_address);
	panel_begin(script, profile, "pages by address");
	fputs("set xtics ('' 0) scale 0\nunset key\n", script);

	double whole = place_mappings(script, &bars), width = fmax(whole / MOST_ADDRESS_BARS, 1);

	if (width > 1)
		keep_highest(&bars, width);
	set_y_axis(script, profile, &bars, false);
	fprintf(script,
		"set xlabel 'Mapping, and offset in pages (untouched stretches are shortened)' "
		"offset 0,-0.7\n"
		"set xrange [0:%.2f]\nset bmargin 4.5\n",
		whole);
	draw_bars(script, &bars, whole > 300 ? width : 0.8, false);
	fputs("set bmargin; set xlabel offset 0,0\n", script);
}
