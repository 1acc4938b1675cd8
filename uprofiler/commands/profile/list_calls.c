#include "commands/profile/list_calls.h"

#include "experiment/live_options.h"
#include <inttypes.h>

#include "arch/flush_check.h"
#include "cli/print.h"
#include "stats/summary.h"
#include "target/whole_run.h"

struct call_record {
	int64_t call;
	double runtime_ns;
};

struct call_listing {
	VEC(struct call_record) calls;
};

#define RECORD struct call_record
static const struct field call_schema[] = {
	REQUIRED("call", call, COUNT),
	REQUIRED("runtime_ns", runtime_ns, WHOLE),
	{ 0 },
};
#undef RECORD

#define RECORD struct call_listing
static const struct field listing_schema[] = { LIST("calls", calls, call_schema, .is_main = true),
					       { 0 } };
#undef RECORD

/* Adds the table of calls and a summary. With --top K, the table has only the K longest calls. */
static void describe(struct view *view, const char *function, const struct call_listing *listing)
{
	size_t count = listing->calls.count, rows = view_rows(view, SIZE_MAX, count), ties = 0;
	AUTO_FREE double *sorted = xcalloc(count, sizeof(*sorted));
	const struct call_record *longest = listing->calls.at;
	struct table *table = table_add(&view->tables, "Calls");

	vec_each(call, &listing->calls) {
		sorted[call - listing->calls.at] = call->runtime_ns;
		longest = call->runtime_ns > longest->runtime_ns ? call : longest;
	}

	double median_ns = summary_median(sorted, count), cutoff_ns = sorted[count - rows];

	for (size_t i = count - rows; i < count; i++)
		ties += sorted[i] == cutoff_ns;
	TABLE_HEADINGS(table, "#call", "#runtime", "");
	vec_each(call, &listing->calls) {
		if (call->runtime_ns < cutoff_ns || (call->runtime_ns == cutoff_ns && !ties))
			continue;
		ties -= call->runtime_ns == cutoff_ns;
		table_count(table, call->call);
		table_value(table, call->runtime_ns, text_duration);
		table_bar(table, call->runtime_ns / longest->runtime_ns);
	}
	string_list_addf(&view->findings,
			 "%s of %s: the median took %s, and the longest, call %" PRId64 ", %s.",
			 text_count(count, "call").text, function, text_duration(median_ns).text,
			 longest->call, text_duration(longest->runtime_ns).text);
}

static void print_calls(const struct cli *cli, const char *function,
			const struct call_listing *listing)
{
	CLEANUP(view_deinit) struct view view = { .options = cli->view };

	describe(&view, function, listing);
	cli_print_record(cli, "calls", listing_schema, listing, &view);
	if (cache_is_emulated())
		console_print_warning("this machine is emulated, so its times mean nothing",
				      "measure on real hardware");
}

struct error *list_calls(const struct experiment_options *options)
{
	CLEANUP(session_deinit) struct session session = { 0 };
	struct experiment_spec whole = options->spec;

	target_spec_complete(&whole.target, &options->cli);
	TRY(live_options_settle(&whole, &options->cli, NULL));

	if (is_whole_run(whole.target.function))
		return error_usage("--list-calls needs a FUNCTION", "name one after the program");

	struct target_spec spec = whole.target;
	bool all = !spec.call_given || spec.call == CALL_LONGEST;
	struct call_listing listing AUTO_VEC = { 0 };

	TRY(session_init(&session, &spec));

	struct error *error =
		session_list_calls(&session, all ? SIZE_MAX : spec.call + spec.more_calls);

	for (size_t i = all ? 0 : spec.call - 1; i < session.calls.count; i++)
		vec_push(&listing.calls, (int64_t)i + 1,
			 target_elapsed_ns(&session.target, &session.calls.at[i]));
	if (listing.calls.count)
		print_calls(&options->cli, spec.function, &listing);
	if (error || listing.calls.count)
		return error;
	return error_new(STATUS_FAILED, "leave --call out to list them all",
			 "%s made only %s of \"%s\"", spec.program,
			 text_count(session.calls.count, "call").text, spec.function);
}
