/* Measures what the C library's string functions read, and splits long copies into steps. */
#include <ctype.h>
#include <string.h>

#include "runtime.h"

/* Returns min(@last + 1, @limit): the bytes read by a scan that stops at index @last. */
static uint64_t bytes_scanned(uint64_t last, uint64_t limit)
{
	return last < limit ? last + 1 : limit;
}

static uint64_t first_difference(const char *first, const char *second, uint64_t limit)
{
	uint64_t at = 0;

	for (uint64_t a, b; at + sizeof(a) <= limit; at += sizeof(a)) {
		memcpy(&a, first + at, sizeof(a));
		memcpy(&b, second + at, sizeof(b));
		if (a != b)
			return at + (uint64_t)__builtin_ctzll(a ^ b) / 8;
	}
	while (at < limit && first[at] == second[at])
		at++;
	return at;
}

uint64_t bbprof_rt_scan(uint64_t kind, const char *first, const char *second, uint64_t limit)
{
	uint64_t at = 0;

	switch (kind) {
	case RT_SCAN_MEMCMP:
		return bytes_scanned(first_difference(first, second, limit), limit);
	case RT_SCAN_STRNCMP:
		while (at < limit && first[at] && first[at] == second[at])
			at++;
		return bytes_scanned(at, limit);
	case RT_SCAN_STRNCASECMP:
		while (at < limit && first[at] &&
		       tolower((unsigned char)first[at]) == tolower((unsigned char)second[at]))
			at++;
		return bytes_scanned(at, limit);
	case RT_SCAN_STRCHR:
		return 1 + (second ? (uint64_t)(second - first) : strlen(first));
	default:
		return bytes_scanned(limit == UINT64_MAX ? strlen(first) : strnlen(first, limit),
				     limit);
	}
}

/*
 * Returns how many of @bytes to copy or fill in one call. Only throttling and live monitoring need
 * steps. One large call is faster, since the C library then knows that the data will not stay
 * cached.
 */
static uint64_t next_step_bytes(uint64_t bytes)
{
	uint64_t burst_bytes = rt_throttle.accesses * RT_LINE_BYTES;

	if (rt_throttle.idles)
		return bytes < burst_bytes ? bytes : burst_bytes;
	return rt_process.segment && rt_process.segment->monitored && bytes > BBPROF_STEP_BYTES ?
		       BBPROF_STEP_BYTES :
		       bytes;
}

void bbprof_rt_move(char *to, const char *from, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight)
{
	bool backwards = (uint64_t)to - (uint64_t)from < bytes;

	for (uint64_t done = 0, step; done < bytes; done += step) {
		step = next_step_bytes(bytes - done);

		uint64_t at = backwards ? bytes - done - step : done;

		memmove(to + at, from + at, step);
		*running += weight * step;
		rt_throttle_spend(weight * step);
	}
}

void bbprof_rt_fill(char *to, uint64_t value, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight)
{
	for (uint64_t done = 0, step; done < bytes; done += step) {
		step = next_step_bytes(bytes - done);
		memset(to + done, (int)value, step);
		*running += weight * step;
		rt_throttle_spend(weight * step);
	}
}
