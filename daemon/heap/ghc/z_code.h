/* Haskell names, as GHC writes them in info tables and in symbols. */
#pragma once

#include <stdbool.h>

/*
 * "containers-0.6.7:Data.Map.Internal.Bin" gives "containers:Data.Map.Internal:Bin". The runtime's
 * own constructors have no package, and stay as they are. Free the result with g_free().
 */
char *z_code_constructor_key(const char *description, bool keeps_version);

/* "base_GHCziBase_zpzp_info" gives "GHC.Base.++". NULL if it is no Haskell symbol. */
char *z_code_name(const char *symbol);
/* Only its module: "GHC.Base". */
char *z_code_module(const char *symbol);

/* The last part of a constructor's description: "Bin". */
const char *z_code_constructor_name(const char *description);
