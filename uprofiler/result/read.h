/* Reads a result from a file. */
#pragma once

#include "result/result.h"

/* Reads a result of one of the @kinds, which end with NULL. Free it with result_free(). */
FALLIBLE result_load_any(const struct result_kind *const *kinds, const struct result_source *source,
			 struct result **result);
/* The same for the @bytes of @text, which a NUL follows. */
FALLIBLE result_parse(const struct result_kind *const *kinds, const struct result_source *source,
		      const char *text, size_t bytes, struct result **result);
/* Reads into an empty @result, and fails if the file has another kind. */
FALLIBLE result_load(struct result *result, const struct result_source *source);

/* Returns the error for a file at @path that has a @problem. */
NEVER_NULL FALLIBLE result_damaged(const char *path, const char *problem);
