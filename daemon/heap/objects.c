#include "heap/objects.h"

#include "base/ranges.h"

uint64_t objects_large_size(const struct objects *objects, target_addr address)
{
	return range_size(ranges_at(objects->large, ranges_search(objects->large, address)));
}

object_id objects_search(const struct objects *objects, object_id low, object_id high,
			 target_addr address)
{
	return low + COUNT_LEADING(i, high - low, objects_address(objects, low + i) < address);
}
