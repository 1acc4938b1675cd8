/* Writes profiles whose numbers are known. */
#pragma once

#include "e2e/harness.h"

/* A JSON-escaped name with HTML, shell and terminal metacharacters, to test escaping. */
#define HOSTILE "</title><img src=x onerror=document.write(6*7)>\\\"'$(id)\\u001b"

struct row {
	const char *region, *mapping;
	int offset;
	const char *object;
	double impact;
};

/*
 * Writes a profile with one page for each of @rows, which ends with an empty row. Every confidence
 * interval is impact +/- 0.03, so an impact above 0.03 is significant.
 */
void write_profile(const char *path, const char *build, const char *function,
		   const struct row *rows);
