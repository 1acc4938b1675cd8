/* Prints results and other records on standard output, in the format that the user has chosen. */
#pragma once

#include "cli/command.h"

typedef VEC(const struct result_kind *) result_kind_list;

/* Returns the NULL-terminated list of all kinds of result that commands save. */
result_kind_list cli_result_kinds(const struct cli *cli);
/* Returns the view of a result of any command. The caller frees it with view_deinit(). */
struct view cli_view(const struct cli *cli, const struct result *result);
/* Prints @result, and then its warnings. */
void cli_print_result(const struct cli *cli, const struct result *result);
/*
 * Prints a @record that is not a saved result. In JSON, @kind is the value of the "kind" key. The
 * table format prints @view instead of the record.
 */
void cli_print_record(const struct cli *cli, const char *kind, const struct field *schema,
		      const void *record, const struct view *view);
/* Returns the list in @result that --by selects ("threads" for --by thread), or NULL. */
const struct field *cli_chosen_list(const struct cli *cli, const struct result *result);
