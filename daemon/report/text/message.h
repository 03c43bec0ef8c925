/* Lines for the user on standard error, from any thread. They may quote the target. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Prints "heapcensus: " and the line. */
G_GNUC_PRINTF(1, 2) void message_say(const char *format, ...);

/* The same, unless a line that differs only in its numbers was said before. */
G_GNUC_PRINTF(1, 2) void message_say_once(const char *format, ...);

/*
 * Shows lines that stay below all messages and replace those shown before; on a terminal only. No
 * line may be wider than the terminal.
 */
void message_show_panel(const char *lines);

/* Leaves the panel standing, as ordinary output. */
void message_keep_panel(void);
