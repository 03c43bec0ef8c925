/* What vtables.c needs of the rules for Qt. */
#pragma once

#include "types/type.h"

/*
 * The private part of a QObject, which only Qt's own debug information describes: a class of that
 * name that begins with a QObjectData. NULL if Qt's version is not known.
 */
struct type *rules_qt_object_data(struct catalog *catalog, const char *name);
