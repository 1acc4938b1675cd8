/* The parsers of the regulator's options, which regulate and inject share. */
#pragma once

#include "cli/options.h"
#include "regulator/config.h"

/* The member that each of these parses into is a whole struct regulation_config. */
option_parser option_budgets, option_periods, option_burst, option_source;
