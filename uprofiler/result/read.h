/* Reads a result from a file. */
#pragma once

#include "result/result.h"

/* Reads a result of one of the NULL-terminated @kinds. Call result_free() even on error. */
FALLIBLE result_load_any(const struct result_kind *const *kinds, const struct result_source *source,
			 struct result **result);
/* Like result_load_any(), but parses @bytes of @text, which must be NUL-terminated. */
FALLIBLE result_parse(const struct result_kind *const *kinds, const struct result_source *source,
		      const char *text, size_t bytes, struct result **result);
/* Reads into @result, which has only its kind set. Fails if the file is of another kind. */
FALLIBLE result_load(struct result *result, const struct result_source *source);

/* Returns the error "@path is damaged: @problem". Its hint names PATH.old if that exists. */
NEVER_NULL FALLIBLE result_damaged(const char *path, const char *problem);
