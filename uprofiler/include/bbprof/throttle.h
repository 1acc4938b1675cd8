/*
 * The setting of voluntary throttling, written "A:C": a program limits its own bandwidth by
 * following every A memory accesses with C idle instructions.
 */
#ifndef BBPROF_THROTTLE_H
#define BBPROF_THROTTLE_H

#include <stdbool.h>

/* The environment variable that overrides the A:C that a program was built with. */
#define BBPROF_THROTTLE_VARIABLE "BBPROF_THROTTLE"
/* The largest A and C that bbprof_throttle_parse() accepts. */
#define BBPROF_MOST_ACCESSES 1024UL
#define BBPROF_MOST_IDLES 100000000UL

struct bbprof_throttle {
	unsigned long accesses, idles;
};

/* Parses a decimal number of at most @most. Returns the text after it, or NULL on failure. */
static inline const char *bbprof_throttle_number(const char *text, unsigned long most,
						 unsigned long *number)
{
	const char *end = text;

	for (*number = 0; *end >= '0' && *end <= '9' && *number <= most; end++)
		*number = 10 * *number + (unsigned long)(*end - '0');
	return end > text && *number <= most ? end : (const char *)0;
}

/* Parses "A:C", where A may be 0. Returns false if @text is malformed or NULL. */
static inline bool bbprof_throttle_parse(const char *text, struct bbprof_throttle *throttle)
{
	if (text)
		text = bbprof_throttle_number(text, BBPROF_MOST_ACCESSES, &throttle->accesses);
	if (!text || *text != ':')
		return false;
	text = bbprof_throttle_number(text + 1, BBPROF_MOST_IDLES, &throttle->idles);
	return text && !*text;
}

#endif
