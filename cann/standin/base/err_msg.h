#pragma once

// The error manager repeats what the log already says.
#define REPORT_INNER_ERR_MSG(...) static_cast<void>(0)
#define REPORT_PREDEFINED_ERR_MSG(...) static_cast<void>(0)
#define REPORT_INNER_ERROR(...) static_cast<void>(0)
#define REPORT_CALL_ERROR(...) static_cast<void>(0)
#define REPORT_INPUT_ERROR(...) static_cast<void>(0)
