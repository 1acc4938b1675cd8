/* How "bbprof cc" tells the pass what to do. clang reads its options before it loads a pass. */
#pragma once

#define SETTING_FUNCTIONS "BBPROF_PASS_FUNCTIONS" /* one on each line */
#define SETTING_ALL "BBPROF_PASS_ALL"
#define SETTING_NAIVE "BBPROF_PASS_NAIVE"
#define SETTING_THROTTLE "BBPROF_PASS_THROTTLE" /* A:C, where A is 0 for none */
