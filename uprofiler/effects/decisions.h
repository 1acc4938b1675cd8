/* The handlers behind sandbox_decide() for each class of system call, and their shared macros. */
#pragma once

#include "effects/sandbox.h"
#include "effects/syscall_rules.h"
#include "util/proc.h"

#define ALLOW ((struct decision){ .action = ACTION_ALLOW })
/* The arguments that follow are those of printf(), and describe the effect. */
#define STOP(...) ((struct decision){ ACTION_STOP, .effect = xasprintf(__VA_ARGS__) })
#define SKIP(value, ...) \
	((struct decision){ ACTION_SKIP, .result = (value), .effect = xasprintf(__VA_ARGS__) })

struct decision decide_descriptor(const struct request *request, const struct syscall_rule *rule);
struct decision decide_path(const struct request *request, const struct syscall_rule *rule);
/* Decides on a change to the mode, owner, times, attributes or locks of an open file. */
struct decision decide_file_metadata(const struct request *request, int fd);
