#include "commands/roi/tables.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "util/text.h"

#define NAME_WIDTH 48

/* A template's arguments would push the function's own name out of its column. */
static char *without_template_arguments(const char *name)
{
	char *shorter = xstrdup(name), *to = shorter;
	int depth = 0;

	for (const char *from = name; *from; from++) {
		depth -= depth && *from == '>';
		if (!depth)
			*to++ = *from;
		depth += *from == '<';
	}
	*to = '\0';
	if (!depth)
		return shorter;
	free(shorter);
	return xstrdup(name);
}

static void add_name(struct grid *grid, const char *name)
{
	AUTO_FREE char *shorter = without_template_arguments(name);
	AUTO_FREE char *fitted = text_fit(strlen(name) > NAME_WIDTH ? shorter : name, NAME_WIDTH);

	grid_cell(grid, NAN, "%s", fitted);
}

static void add_value(struct grid *grid, double value, struct label (*format)(double))
{
	grid_cell(grid, value, "%s", isfinite(value) ? format(value).text : "");
}

static struct label count_text(double count)
{
	struct label label = text_amount(count);

	if (count < 1e6)
		snprintf(label.text, sizeof(label.text), "%.0f", count);
	return label;
}

static struct label ratio_text(double ratio)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), ratio < 100 ? "%.2f" : "%.3g", ratio);
	return label;
}

#define HEADINGS(grid, ...) grid_headings(grid, (const char *const[]){ __VA_ARGS__, NULL })

static struct grid *begin(grid_list *grids, const char *caption, size_t rows, size_t count)
{
	if (rows >= count)
		return grid_add(grids, "%s", caption);
	return grid_add(grids, "%s (%zu of %zu)", caption, rows, count);
}

static void add_identity(struct grid *grid, const struct traffic_record *record, enum breakdown by)
{
	add_name(grid, by == BREAKDOWN_REGION ? record->name : record->region);
	if (by == BREAKDOWN_REGION) {
		grid_cell(grid, (double)record->threads, "%" PRId64, record->threads);
	} else if (by == BREAKDOWN_THREAD) {
		grid_cell(grid, (double)record->pid, "%" PRId64, record->pid);
		grid_cell(grid, (double)record->tid, "%" PRId64, record->tid);
	} else {
		add_name(grid, record->name);
		if (by == BREAKDOWN_BLOCK)
			grid_cell(grid, (double)record->block, "%" PRId64, record->block);
		/* With a precision of 0, a line of 0 prints nothing. */
		grid_cell(grid, NAN, "%s%s%.0" PRId64, text_basename(record->file),
			  record->line ? ":" : "", record->line);
	}
}

static void add_bound(struct grid *grid, const struct traffic_record *region)
{
	double share = region->memory_share;

	if (isfinite(share))
		grid_cell(grid, share, "%.0f%%", 100 * share);
	else
		grid_cell(grid, NAN, "%s", "");
	add_name(grid, region->bound ?: "");
}

static void add_error(struct grid *grid, const struct traffic_record *record)
{
	double error = record->bytes_high / traffic_bytes(record) - 1;

	if (isfinite(error))
		grid_cell(grid, error, "%.1f%%", 100 * error);
	else
		grid_cell(grid, NAN, "%s", traffic_bytes(record) > 0 ? "?" : "");
}

void grid_add_traffic(grid_list *grids, const struct traffic_result *traffic, enum breakdown by,
		      size_t rows)
{
	static const char *const captions[] = { "Regions", "Threads", "Functions", "Blocks" };
	static const char *const identities[][6] = {
		{ "region", "#threads", "#calls" },
		{ "region", "#process", "#thread", "#calls" },
		{ "region", "function", "source", "#calls" },
		{ "region", "function", "#block", "source", "#runs" },
	};
	const traffic_list *list = &traffic->lists[by];
	bool timed = by <= BREAKDOWN_THREAD, sampled = timed && traffic->period > 1;
	bool judged = by == BREAKDOWN_REGION && traffic->membench;

	if (!list->count)
		return;

	struct grid *grid = begin(grids, captions[by], rows, list->count);

	grid_headings(grid, identities[by]);
	HEADINGS(grid, "#read", "#written", sampled ? "#+/-" : NULL);
	HEADINGS(grid, "#stack", timed ? "#time" : NULL, "#bandwidth");
	HEADINGS(grid, "#ops/byte", judged ? "#of memory" : NULL, "bound by");
	for (size_t i = 0; i < MIN(rows, list->count); i++) {
		const struct traffic_record *record = &list->at[i];

		add_identity(grid, record, by);
		add_value(grid, record->calls, count_text);
		add_value(grid, record->bytes_read, text_size);
		add_value(grid, record->bytes_written, text_size);
		if (sampled)
			add_error(grid, record);
		add_value(grid,
			  record->sums.read[BBPROF_STACK] + record->sums.written[BBPROF_STACK],
			  text_size);
		if (timed) {
			add_value(grid, record->time_ns, text_duration);
			add_value(grid, record->bytes_per_s, text_rate);
		}
		add_value(grid, record->ops_per_byte, ratio_text);
		if (judged)
			add_bound(grid, record);
	}
}

static void add_notes(struct grid *grid, const traffic_note_list *notes, size_t rows, bool callers)
{
	for (size_t i = 0; i < MIN(rows, notes->count); i++) {
		add_name(grid, notes->at[i].region);
		add_name(grid, notes->at[i].name);
		if (callers)
			add_name(grid, notes->at[i].caller);
		add_value(grid, notes->at[i].count, count_text);
	}
}

void grid_add_traffic_notes(grid_list *grids, const struct traffic_result *traffic, size_t rows)
{
	if (traffic->events.count) {
		struct grid *grid = grid_add(grids, "Events, with those of the counting itself");

		HEADINGS(grid, "region", "event", "#count");
		add_notes(grid, &traffic->events, SIZE_MAX, false);
	}
	if (traffic->unseen.count) {
		struct grid *grid = begin(grids, "Calls whose traffic is not counted", rows,
					  traffic->unseen.count);

		HEADINGS(grid, "region", "function", "called by", "#calls");
		add_notes(grid, &traffic->unseen, rows, true);
	}
}

static void add_change(struct grid *grid, const traffic_list *before,
		       const struct traffic_record *record, double ns)
{
	double bytes = traffic_bytes(record);

	vec_each(old, before) {
		if (old->pid == record->pid && old->tid == record->tid &&
		    strcmp(old->name ?: old->region, record->name ?: record->region) == 0)
			bytes -= traffic_bytes(old);
	}
	if (record->name)
		add_name(grid, record->name);
	else
		grid_cell(grid, NAN, "  thread %" PRId64, record->tid);
	add_value(grid, fmax(bytes, 0) * 1e9 / ns, text_rate);
	add_value(grid, record->calls, count_text);
	add_value(grid, record->bytes_read, text_size);
	add_value(grid, record->bytes_written, text_size);
}

void grid_add_traffic_change(grid_list *grids, const struct traffic_result *before,
			     const struct traffic_result *now, size_t rows)
{
	const traffic_list *regions = &now->lists[BREAKDOWN_REGION];
	struct grid *grid = grid_add(grids, "After %s", text_duration(now->runtime_ns).text);
	double ns = now->runtime_ns - before->runtime_ns;
	size_t spare = rows - MIN(rows, regions->count);

	HEADINGS(grid, "region", "#now", "#calls", "#read", "#written");
	for (size_t i = 0; i < MIN(rows, regions->count); i++) {
		const struct traffic_record *region = &regions->at[i];

		add_change(grid, &before->lists[BREAKDOWN_REGION], region, ns);
		if (region->threads < 2 || (size_t)region->threads > spare)
			continue;
		spare -= region->threads;
		vec_each(thread, &now->lists[BREAKDOWN_THREAD]) {
			if (strcmp(thread->region, region->name) == 0)
				add_change(grid, &before->lists[BREAKDOWN_THREAD], thread, ns);
		}
	}
}
