/* Whether a program may run code that has been through the pass, judged from its file. */
#pragma once

enum instrumentation {
	INSTRUMENTATION_NONE,
	INSTRUMENTATION_POSSIBLE, /* in a library, or in a program that it starts */
	INSTRUMENTATION_CERTAIN,
};

enum instrumentation instrumentation_detect(const char *path);
