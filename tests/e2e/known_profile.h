/* Writes profiles whose numbers are known. */
#pragma once

#include "e2e/harness.h"

#define HOSTILE "</title><img src=x onerror=document.write(6*7)>\\\"'$(id)\\u001b"

struct row {
	const char *region, *mapping;
	int offset;
	const char *object;
	double impact;
};

/* @rows ends with an empty one. Every margin is 0.03, and an impact above that is significant. */
void write_profile(const char *path, const char *build, const char *function,
		   const struct row *rows);
