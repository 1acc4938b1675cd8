/* The version of bbprof. The Makefile also reads it from this file. */
#pragma once

#define VERSION "0.1.0"
