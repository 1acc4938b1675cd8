#include "commands/roi/tables.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "util/text.h"

#define NAME_WIDTH 48

/*
 * Returns a copy of @name with each "<...>" emptied, since template arguments would push the
 * function's own name out of its column. A name with unbalanced brackets is copied unchanged.
 */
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

static void add_name(struct table *table, const char *name)
{
	AUTO_FREE char *shorter = without_template_arguments(name);

	table_name(table, strlen(name) > NAME_WIDTH ? shorter : name, NAME_WIDTH);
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

/* Adds the leading cells of a row, which say what @record describes. */
static void add_identity(struct table *table, const struct traffic_record *record,
			 enum breakdown by)
{
	add_name(table, by == BREAKDOWN_REGION ? record->name : record->region);
	if (by == BREAKDOWN_REGION) {
		table_cell(table, (double)record->threads, "%" PRId64, record->threads);
	} else if (by == BREAKDOWN_THREAD) {
		table_cell(table, (double)record->pid, "%" PRId64, record->pid);
		table_cell(table, (double)record->tid, "%" PRId64, record->tid);
	} else {
		add_name(table, record->name);
		if (by == BREAKDOWN_BLOCK)
			table_cell(table, (double)record->block, "%" PRId64, record->block);
		/* With a precision of 0, a line of 0 prints nothing. */
		table_cell(table, NAN, "%s%s%.0" PRId64, text_basename(record->file),
			   record->line ? ":" : "", record->line);
	}
}

static void add_bound(struct table *table, const struct traffic_record *region)
{
	double share = region->memory_share;

	if (isfinite(share))
		table_cell(table, share, "%.0f%%", 100 * share);
	else
		table_cell(table, NAN, "%s", "");
	add_name(table, region->bound ?: "");
}

static void add_error(struct table *table, const struct traffic_record *record)
{
	double error = record->bytes_high / traffic_bytes(record) - 1;

	if (isfinite(error))
		table_cell(table, error, "%.1f%%", 100 * error);
	else
		table_cell(table, NAN, "%s", traffic_bytes(record) > 0 ? "?" : "");
}

void traffic_add_table(table_list *tables, const struct traffic_result *traffic, enum breakdown by,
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
	bool classified = by == BREAKDOWN_REGION && traffic->membench;

	if (!list->count)
		return;

	struct table *table = table_add(tables, "%s", captions[by]);

	table->total_rows = list->count;
	table->caption_is_needed = true;
	table_headings(table, identities[by]);
	TABLE_HEADINGS(table, "#read", "#written", sampled ? "#+/-" : NULL);
	TABLE_HEADINGS(table, "#stack", timed ? "#time" : NULL, "#bandwidth");
	TABLE_HEADINGS(table, "#ops/byte", classified ? "#of memory" : NULL, "bound by");
	for (size_t i = 0; i < MIN(rows, list->count); i++) {
		const struct traffic_record *record = &list->at[i];

		add_identity(table, record, by);
		table_value(table, record->calls, count_text);
		table_value(table, record->bytes_read, text_size);
		table_value(table, record->bytes_written, text_size);
		if (sampled)
			add_error(table, record);
		table_value(table,
			    record->sums.read[BBPROF_STACK] + record->sums.written[BBPROF_STACK],
			    text_size);
		if (timed) {
			table_value(table, record->time_ns, text_duration);
			table_value(table, record->bytes_per_s, text_rate);
		}
		table_value(table, record->ops_per_byte, ratio_text);
		if (classified)
			add_bound(table, record);
	}
}

static void add_count_rows(struct table *table, const traffic_count_list *counts, size_t rows,
			   bool callers)
{
	for (size_t i = 0; i < MIN(rows, counts->count); i++) {
		add_name(table, counts->at[i].region);
		add_name(table, counts->at[i].name);
		if (callers)
			add_name(table, counts->at[i].caller);
		table_value(table, counts->at[i].count, count_text);
	}
}

void traffic_add_count_tables(table_list *tables, const struct traffic_result *traffic, size_t rows)
{
	if (traffic->events.count) {
		struct table *table =
			table_add(tables, "Events, including those caused by the instrumentation");

		TABLE_HEADINGS(table, "region", "event", "#count");
		add_count_rows(table, &traffic->events, SIZE_MAX, false);
	}
	if (traffic->unseen.count) {
		struct table *table = table_add(tables, "Calls whose traffic is not counted");

		table->total_rows = traffic->unseen.count;
		TABLE_HEADINGS(table, "region", "function", "called by", "#calls");
		add_count_rows(table, &traffic->unseen, rows, true);
	}
}

/* Adds a row of the --live table. @before is the list of records from @ns earlier. */
static void add_live_row(struct table *table, const traffic_list *before,
			 const struct traffic_record *record, double ns)
{
	double bytes = traffic_bytes(record);

	vec_each(old, before) {
		if (old->pid == record->pid && old->tid == record->tid &&
		    strcmp(old->name ?: old->region, record->name ?: record->region) == 0)
			bytes -= traffic_bytes(old);
	}
	if (record->name)
		add_name(table, record->name);
	else
		table_cell(table, NAN, "  thread %" PRId64, record->tid);
	table_value(table, fmax(bytes, 0) * 1e9 / ns, text_rate);
	table_value(table, record->calls, count_text);
	table_value(table, record->bytes_read, text_size);
	table_value(table, record->bytes_written, text_size);
}

void traffic_add_live_table(table_list *tables, const struct traffic_result *before,
			    const struct traffic_result *now, size_t rows)
{
	const traffic_list *regions = &now->lists[BREAKDOWN_REGION];
	struct table *table = table_add(tables, "After %s", text_duration(now->runtime_ns).text);
	double ns = now->runtime_ns - before->runtime_ns;
	size_t spare = rows - MIN(rows, regions->count);

	TABLE_HEADINGS(table, "region", "#now", "#calls", "#read", "#written");
	for (size_t i = 0; i < MIN(rows, regions->count); i++) {
		const struct traffic_record *region = &regions->at[i];

		add_live_row(table, &before->lists[BREAKDOWN_REGION], region, ns);
		if (region->threads < 2 || (size_t)region->threads > spare)
			continue;
		spare -= region->threads;
		vec_each(thread, &now->lists[BREAKDOWN_THREAD]) {
			if (strcmp(thread->region, region->name) == 0)
				add_live_row(table, &before->lists[BREAKDOWN_THREAD], thread, ns);
		}
	}
}
