/*
 * The files of hints/, which are built into the daemon. One applies by itself to a program that has
 * every type, field and global that it names, so it is never used on a release that differs there.
 */
#pragma once

#include "types/catalog.h"

/* Gives the catalog the file that matches, if any, and names it in `shipped_for`. */
void shipped_choose(struct catalog *catalog);
