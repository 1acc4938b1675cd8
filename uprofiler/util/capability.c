#include "util/capability.h"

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
