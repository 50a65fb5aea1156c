/* Thread-safe logging to stderr, one line per call. Control characters are replaced to prevent log
 * injection. */
#pragma once

__attribute__((format(printf, 2, 3))) void log_write_line(const char *level, const char *format, ...);

#define log_info(...) log_write_line("", __VA_ARGS__)
#define log_warning(...) log_write_line("warning: ", __VA_ARGS__)
#define log_error(...) log_write_line("error: ", __VA_ARGS__)
