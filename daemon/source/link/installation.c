#include "source/link/installation.h"

#include <string.h>

/* `places` are relative to this program's folder, so that an installation can be moved. */
static char *find(const char *name, const char *const *places, GError **error)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(program ?: BINDIR "/heapcensus");
	const char *last = NULL;
	for (; *places; last = *places++) {
		g_autofree char *place = g_canonicalize_filename(*places, folder);
		g_autofree char *path = g_build_filename(place, name, NULL);
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	error_set(error, ERROR_FAILED,
		  "%s is neither beside %s nor in %s; install heapcensus again", name,
		  program ?: "heapcensus", last);
	return NULL;
}

char *installation_outside_stub(GError **error)
{
	return find("heapcensus-stub", (const char *const[]){".", BINDIR, NULL}, error);
}

char *installation_inside_stub(GError **error)
{
	g_autofree char *prefix = g_path_get_dirname(BINDIR);
	const char *installed = LIBDIR;
	g_autofree char *moved = g_build_filename(
		"..", g_str_has_prefix(installed, prefix) ? installed + strlen(prefix) : "lib",
		NULL);
	return find("libheapcensus.so.0",
		    (const char *const[]){".libs", ".", moved, installed, NULL}, error);
}
