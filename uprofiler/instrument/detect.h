/* Whether a program may run code that has been through the pass, judged from its file. */
#pragma once

enum instrumentation {
	PRESENCE_NONE,
	PRESENCE_POSSIBLE, /* in a library, or in a program that it starts */
	PRESENCE_CERTAIN,
};

enum instrumentation instrumentation_detect(const char *path);
