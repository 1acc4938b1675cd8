#include "platform/capability.h"

#include <sys/prctl.h>
#include <unistd.h>

bool capability_raise(cap_value_t capability)
{
	cap_flag_value_t permitted = CAP_CLEAR;
	cap_t caps = cap_get_proc();
	bool raised = caps && !cap_get_flag(caps, capability, CAP_PERMITTED, &permitted) &&
		      permitted == CAP_SET &&
		      !cap_set_flag(caps, CAP_EFFECTIVE, 1, &capability, CAP_SET) &&
		      !cap_set_proc(caps);

	cap_free(caps);
	return raised;
}

cap_t capability_of_user(void)
{
	cap_t caps = cap_get_proc();

	if (!caps || geteuid() == 0)
		return caps;
	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++) {
		cap_flag_value_t permitted = CAP_SET;

		cap_get_flag(caps, cap, CAP_PERMITTED, &permitted);
		if (permitted == CAP_CLEAR || cap_get_ambient(cap) == 1)
			continue;
		cap_set_flag(caps, CAP_EFFECTIVE, 1, &cap, CAP_CLEAR);
		cap_set_flag(caps, CAP_PERMITTED, 1, &cap, CAP_CLEAR);
	}
	return caps;
}

bool capability_become(cap_t caps)
{
	return !cap_set_proc(caps) && !prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
}
