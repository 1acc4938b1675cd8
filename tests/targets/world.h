/* What targets/world.c and its test agree on. */
#pragma once

/* bbprof can hold back the first so many kinds of effect, so such a program gets a profile. */
#define WORLD_ORDINARY_KINDS 14
#define WORLD_ALL_KINDS 17
#define WORLD_INHERITED_FD 9
