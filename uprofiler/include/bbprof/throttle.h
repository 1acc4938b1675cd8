/* The setting of voluntary throttling: A accesses, and then C idle instructions. */
#ifndef BBPROF_THROTTLE_H
#define BBPROF_THROTTLE_H

#include <stdbool.h>

/* Holds A:C, and overrides what a program was built with. */
#define BBPROF_THROTTLE_VARIABLE "BBPROF_THROTTLE"
#define BBPROF_MOST_ACCESSES 1024UL
#define BBPROF_MOST_IDLES 100000000UL

struct bbprof_throttle {
	unsigned long accesses, idles;
};

/* Returns what follows the number, or a null pointer. */
static inline const char *bbprof_throttle_number(const char *text, unsigned long most,
						 unsigned long *number)
{
	const char *end = text;

	for (*number = 0; *end >= '0' && *end <= '9' && *number <= most; end++)
		*number = 10 * *number + (unsigned long)(*end - '0');
	return end > text && *number <= most ? end : (const char *)0;
}

/* @text may be a null pointer. A may be 0. */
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
