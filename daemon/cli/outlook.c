#include "cli/outlook.h"

#include <string.h>

#include "report/message.h"
#include "report/text.h"

void outlook_warn(const struct options *options, const struct image *image,
		  const struct source_status *status)
{
	(void)options, (void)image, (void)status;
}
