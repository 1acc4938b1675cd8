#include "e2e/known_profile.h"

void write_profile(const char *path, const char *build, const char *function,
		   const struct row *rows)
{
	char *pages = "";

	for (const struct row *row = rows; row->region; row++)
		pages = formatted("%s%s{\"region\": \"%s\", \"mapping\": \"%s\", \"offset\": %d, "
				  "\"object\": %s, "
				  "\"impact\": %g, \"impact_low\": %g, \"impact_high\": %g, "
				  "\"significant\": %s}",
				  pages, *pages ? "," : "", row->region, row->mapping, row->offset,
				  row->object ? formatted("\"%s\"", row->object) : "null",
				  row->impact, row->impact - 0.03, row->impact + 0.03,
				  row->impact > 0.03 ? "true" : "false");
	write_text(path, formatted("{\"format\": \"bbprof\", \"version\": 1, \"kind\": "
				   "\"profile\", \"backend\": \"evict\", "
				   "\"mode\": \"drop\", \"target\": {\"program\": \"./app\", "
				   "\"function\": \"%s\", \"args\": "
				   "[\"a b\", \"%s\"], \"build_ids\": {\"app\": \"%s\"}}, "
				   "\"warnings\": [{\"message\": \"%s\"}], "
				   "\"pages\": [%s]}",
				   function, function, build, function, pages));
}
