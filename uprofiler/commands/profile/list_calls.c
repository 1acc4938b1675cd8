#include "commands/profile/list_calls.h"

#include "arch/cache.h"
#include "cli/console.h"
#include "output/document.h"
#include "result/csv.h"

static void print_calls(const struct options *options, const call_record_list *calls)
{
	struct table_style style = console_table_style(options);

	if (options->format == FORMAT_JSON)
		document_print(
			DOCUMENT_ADD_LIST(document_new("calls"), "calls", call_schema, calls),
			stdout);
	else if (options->format == FORMAT_CSV)
		CSV_PRINT_LIST(call_schema, calls, stdout);
	else
		table_print_calls(options->rig.target.function, calls, &style, stdout);
	fflush(stdout);
	if (cache_is_emulated())
		console_print_warning("this machine is emulated, so its times mean nothing",
				      "measure on real hardware");
}

struct error *list_calls(const struct options *options)
{
	CLEANUP(session_deinit) struct session session = { 0 };
	struct target_spec spec = options->rig.target;
	bool all = !options->call_given || spec.call == CALL_LONGEST;
	call_record_list calls AUTO_VEC = { 0 };

	TRY(session_init(&session, &spec));

	struct error *error =
		session_survey(&session, all ? SIZE_MAX : spec.call + spec.more_calls);

	for (size_t i = all ? 0 : spec.call - 1; i < session.calls.count; i++)
		vec_push(&calls, (int64_t)i + 1,
			 target_elapsed_ns(&session.target, &session.calls.at[i]));
	if (calls.count)
		print_calls(options, &calls);
	if (error || calls.count)
		return error;
	return error_new(STATUS_FAILED, "leave --call out to list them all",
			 "%s made only %s of \"%s\"", spec.program,
			 text_count(session.calls.count, "call").text, spec.function);
}
