/*
 * The environment variables through which "bbprof cc" configures the compiler pass. Options would
 * not work, because clang parses its options before it loads a pass.
 */
#pragma once

#define SETTING_FUNCTIONS "BBPROF_PASS_FUNCTIONS" /* the names from --roi, one per line */
#define SETTING_ALL "BBPROF_PASS_ALL"
#define SETTING_NAIVE "BBPROF_PASS_NAIVE"
#define SETTING_THROTTLE "BBPROF_PASS_THROTTLE" /* A:C; A is 0 for no throttling */
