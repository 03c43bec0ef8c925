/* What is in the snapshot of tests/fixtures/. Its README says how it was made. */
#pragma once

#define FIXTURE_SNAPSHOT "tests/fixtures/0.1.0.snapshot"

enum {
	FIXTURE_LISTED = 200, /* of 56 bytes, in lists from globals */
	FIXTURE_LOST = 10,    /* of 184 bytes */
};
