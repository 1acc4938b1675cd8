/* Judges from a program's file whether it may run code that "bbprof cc" has instrumented. */
#pragma once

enum instrumentation {
	INSTRUMENTATION_NONE,
	INSTRUMENTATION_POSSIBLE, /* perhaps in a library, or in a program that it starts */
	INSTRUMENTATION_CERTAIN,
};

enum instrumentation instrumentation_detect(const char *path);
