/* Matches a saved profile and its pages to a running program. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

#define MATCH_NONE SELECTION_GAP

/*
 * Fails unless @profile, from the file @name, is of this function and build. Libraries are
 * compared once they are loaded, so call it before and after session_start().
 */
FALLIBLE match_build(const struct target *target, const struct profile *profile, const char *name);
/* Like match_build(), for any kind of result with this @head and @method. */
FALLIBLE match_result_build(const struct target *target, const struct result *head,
			    const struct method *method, const char *name);
/* Like match_result_build(), but first loads the libraries that the newly started @run has mapped.
 */
FALLIBLE match_libraries(const struct run *run, const struct result *head,
			 const struct method *method, const char *name);
/*
 * Fails unless this experiment measures the same thing as @profile did, so that their samples can
 * be merged. Like match_build(), call it before and after session_start().
 */
FALLIBLE match_method(const struct experiment *experiment, const struct profile *profile,
		      const char *name);

#define MATCH_FINISH_HINT "finish the profile with \"bbprof profile --append\""
/* Warns if @profile was cut short. */
void match_warn_incomplete(const struct profile *profile, warning_list *warnings);

/*
 * Sets *@key to the mapping ID and offset that @record has in the running program. Returns false if
 * its file is not mapped.
 */
bool match_key(const struct mapping_table *mappings, const struct method *method,
	       const struct page_record *record, struct page *key);
/* Returns the footprint index of @record, or MATCH_NONE. */
uint32_t match_page(const struct mapping_table *mappings, const struct footprint *footprint,
		    const struct profile *profile, const struct page_record *record);
/* Returns the result of match_page() for each page of @profile, for the caller to free. */
uint32_t *match_pages(const struct experiment *experiment, const struct profile *profile);
