#!/usr/bin/env bash
# Checks the shape of the code: the order of the daemon's folders, that readers stay behind their
# interface, and that no modules depend on each other in a circle.
set -euo pipefail

layers=(base image source types heap graph names holders census report run contents cli)
status=0

# forbid FOLDER PATTERN: the folder includes no path that starts so.
forbid() {
	# The daemon and the stub share only proto/ and the reading of memory limits.
	if grep -rnE "^#include \"($2)/" "$1" | grep -v '^daemon/base/room.c:.*"stub/'; then
		echo "$1 may not include from there" >&2
		status=1
	fi
}

for i in "${!layers[@]}"; do
	later=$(printf '%s|' "${layers[@]:i+1}" daemon stub)
	forbid "daemon/${layers[i]}" "$later\.\."
	# Each sub-folder of heap/ is a reader.
	[ "${layers[i]}" = heap ] || forbid "daemon/${layers[i]}" 'heap/[^/"]+'
done
forbid stub "$(printf '%s|' "${layers[@]}")daemon"

# Prints "A B" where module A, a .c and its .h, includes B's header or uses a function of B's. The
# second counts too, since a header that several files share could hide a circle.
dependencies() {
	local files
	mapfile -t files < <(find . -name '*.[ch]' -printf '%P\n')
	awk '
		FNR == 1 { module = substr(FILENAME, 1, length(FILENAME) - 2) }
		/^#include "/ { print module, substr($2, 2, length($2) - 4) }
		FILENAME !~ /\.c$/ || /^#/ || /^[ \t]*(\/\*|\*[ \/]|\*$)/ { next }
		/^[a-z]/ && match($0, /[a-z_0-9]+\(/) {
			name = substr($0, RSTART, RLENGTH - 1)
			if (/^static/)
				is_own[module, name] = 1
			else if (name ~ /_/)
				home[name] = module
		}
		{
			gsub(/"([^"\\]|\\.)*"|(\.|->|struct )[a-z_0-9]+/, "")
			for (i = split($0, words, /[^A-Za-z_0-9]+/); i > 0; i--)
				uses[module, words[i]] = 1
		}
		END {
			for (use in uses) {
				split(use, pair, SUBSEP)
				if (pair[2] in home && !(use in is_own))
					print pair[1], home[pair[2]]
			}
		}' "${files[@]}"
}

if ! (cd daemon && dependencies) | sort -u | tsort >/dev/null; then
	echo "these modules depend on each other in a circle" >&2
	status=1
fi
exit $status
