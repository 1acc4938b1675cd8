/* Plots a profile's pages as bars by importance and by address. */
#include <inttypes.h>
#include <sys/param.h>

#include "commands/profile/view.h"

/* The importance plot shows at least this many pages, if the profile has them. */
#define MIN_RANKED_BARS 40U
/* With more bars than this, they would be thinner than their error bars. */
#define MAX_RANKED_BARS 200U
/* With more bars than this, neighboring pages share a bar, which shows the highest impact. */
#define MAX_ADDRESS_BARS 800.0
/* A longer run of untouched pages is drawn only this many pages wide. */
#define MAX_GAP_WIDTH 4

/* The key of the importance plot names at most this many objects, in this many characters. */
#define MAX_NAMED_OBJECTS 4U
#define OBJECT_WIDTH 36

struct bar {
	double x;
	const struct page_record *page;
};

typedef VEC(struct bar) bar_list;

static struct plot *add_plot(struct view *view, const struct profile *profile, const char *what,
			     const char *x_name)
{
	bool saved = strcmp(profile->method.mode, "keep") == 0;

	return view_add_plot(view, what, (struct plot_axis){ .name = x_name },
			     (struct plot_axis){ saved ? "Time saved" :
						 profile->method.pool ?
							 "Time added" :
						 profile_pages_start_cold(profile) ?
							 "Time added if it starts cold" :
							 "Time added if never cached",
						 "%", false });
}

/* Adds the bars as one curve per region, so that a region always has the same color. */
static void add_bars_by_region(struct plot *plot, const bar_list *bars)
{
	for (int region = 0; region < REGION_COUNT; region++) {
		struct plot_curve *curve =
			plot_add_curve(plot, region_names[region], CURVE_BARS, region);

		vec_each(bar, bars) {
			/* A negative impact that is not significant is only an outlier. */
			if ((int)bar->page->region == region)
				plot_value(curve, bar->x, fmax(bar->page->impact.value, 0));
		}
	}
}

/* Adds the bars as one curve for each of the first objects, and one for all others. */
static void add_bars_by_object(struct plot *plot, const bar_list *bars)
{
	vec_each(bar, bars) {
		AUTO_FREE char *name =
			text_fit(bar->page->object ?: bar->page->mapping, OBJECT_WIDTH);
		bool is_named = plot->curves.count < MAX_NAMED_OBJECTS;

		vec_each(curve, &plot->curves)
			is_named |= strcmp(curve->name, name) == 0;
		plot_value(plot_curve(plot, is_named ? name : "other objects", CURVE_BARS), bar->x,
			   fmax(bar->page->impact.value, 0));
	}
}

/* Returns how many pages to draw: the significant ones, and enough others for contrast. */
static size_t count_ranked_bars(const struct profile *profile)
{
	size_t count = MIN_RANKED_BARS;

	for (size_t i = 0; i < profile->pages.count; i++) {
		if (profile->pages.at[i].significant)
			count = MAX(count, i + i / 3);
	}
	return MIN(MIN(count, MAX_RANKED_BARS), profile->pages.count);
}

static void add_importance_plot(struct view *view, const struct profile *profile)
{
	size_t count = count_ranked_bars(profile);
	AUTO_FREE char *part =
		xasprintf("Rank (the top %zu of %zu pages)", count, profile->pages.count);
	struct plot *plot = add_plot(view, profile, "pages by importance",
				     count < profile->pages.count ? part : "Rank");
	bar_list bars AUTO_VEC = { 0 };

	plot->name = "importance";
	for (size_t i = 0; i < count; i++)
		vec_push(&bars, (double)i + 1, &profile->pages.at[i]);
	add_bars_by_object(plot, &bars);

	struct plot_curve *intervals =
		plot_add_curve(plot, "95% interval", CURVE_INTERVALS, COLOR_BLACK);

	/* An outlier's error bar is cut off here, since it would dwarf all bars. */
	double top = count ? 1.5 * fmax(profile->pages.at->impact.value, LARGE_IMPACT) : 0;

	/* Pages measured in a group get no error bars, for the same reason. */
	vec_each(bar, &bars) {
		struct estimate impact = bar->page->impact;

		if (bar->page->group_pages < 2 && isfinite(impact.low))
			plot_point(intervals, bar->x,
				   (struct estimate){
					   fmax(impact.value, 0), fmax(impact.low, 0),
					   fmax(fmin(impact.high, fmax(top, impact.value)), 0) });
	}
}

/*
 * Orders bars by address. A result holds no addresses, so the mappings are put in the order that
 * they usually have in memory.
 */
static int by_address(const void *left, const void *right)
{
	static const int order[] = {
		[REGION_TEXT] = 0, [REGION_DATA] = 0, [REGION_HEAP] = 1,  [REGION_ANON] = 2,
		[REGION_FILE] = 3, [REGION_LIBS] = 4, [REGION_STACK] = 5, [REGION_UNKNOWN] = 6
	};
	const struct page_record *a = ((const struct bar *)left)->page;
	const struct page_record *b = ((const struct bar *)right)->page;

	return ORDER(order[a->region], order[b->region])  ?:
		       strverscmp(a->mapping, b->mapping) ?:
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

/* Sets each bar's x relative to its mapping, counts the mappings, and returns their total width. */
static double place_within_mappings(bar_list *bars, size_t *mappings)
{
	double total = 0;

	*mappings = 0;
	for (size_t first = 0, end; first < bars->count; first = end, ++*mappings) {
		end = mapping_end(bars, first);
		for (struct bar *bar = bars->at + first + 1; bar < bars->at + end; bar++)
			bar->x = bar[-1].x + (double)MIN(bar->page->offset - bar[-1].page->offset,
							 MAX_GAP_WIDTH);
		total += bars->at[end - 1].x + 1;
	}
	return total;
}

static char *offsets_text(const struct bar *first, const struct bar *last)
{
	if (first == last)
		return xasprintf("%" PRId64, first->page->offset);
	return xasprintf("%" PRId64 " to %" PRId64, first->page->offset, last->page->offset);
}

/* Puts the mappings side by side, each with space for its name, and returns the total width. */
static double place_mappings(struct plot *plot, bar_list *bars)
{
	size_t mappings, index = 0;
	double total = place_within_mappings(bars, &mappings);
	double margin = total * fmin(0.17, 1.2 / (double)MAX(mappings, 1U));
	double total_width = total + margin * (double)mappings, left = 0;

	for (size_t first = 0, end; first < bars->count; first = end, index++) {
		end = mapping_end(bars, first);

		double width = bars->at[end - 1].x + 1 + margin;

		for (size_t i = first; i < end; i++)
			bars->at[i].x += left + (margin + 1) / 2;
		vec_push(&plot->x_categories, xstrdup(bars->at[first].page->mapping),
			 offsets_text(&bars->at[first], &bars->at[end - 1]), left + width / 2,
			 width, index % 2);
		left += width;
	}
	return fmax(total_width, 1);
}

/* Keeps only the highest bar in each interval of @width along the x axis. */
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

static void add_address_plot(struct view *view, const struct profile *profile)
{
	struct plot *plot =
		add_plot(view, profile, "pages by address",
			 "Mapping, and offset in pages (untouched stretches are shortened)");
	bar_list bars AUTO_VEC = { 0 };

	plot->name = "address";
	vec_each(page, &profile->pages)
		vec_push(&bars, 0, page);
	vec_sort(&bars, by_address);

	double total_width = place_mappings(plot, &bars),
	       width = fmax(total_width / MAX_ADDRESS_BARS, 1);

	if (width > 1)
		keep_highest(&bars, width);
	plot->bar_width = total_width > 300 ? width : 0;
	add_bars_by_region(plot, &bars);
}

void profile_add_plots(struct view *view, const struct profile *profile)
{
	add_importance_plot(view, profile);
	add_address_plot(view, profile);
}
