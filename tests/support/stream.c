#include "tests/support/stream.h"

#include <string.h>
#include <zstd.h>

#include "source/client.h"

static void add_frame(GByteArray *stream, const Wire__Reply *reply, const void *payload,
		      size_t size)
{
	frames_append(stream, &reply->base, size);
	if (size)
		g_byte_array_append(stream, payload, size);
}

GByteArray *stream_begin(uint32_t major)
{
	GByteArray *stream = testing_defer((GDestroyNotify)g_byte_array_unref, g_byte_array_new());
	g_byte_array_append(stream, (const uint8_t *)FRAME_MAGIC, FRAME_MAGIC_SIZE);
	Wire__Process process = WIRE__PROCESS__INIT;
	process.pid = 7;
	process.name = (char *)"shop";
	process.architecture = (char *)"x86_64";
	process.page_size = TARGET_PAGE;
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.major = major;
	hello.release = (char *)"9.9";
	hello.process = &process;
	add_frame(stream, &FRAMES_REPLY(HELLO, hello, &hello), NULL, 0);
	return stream;
}

void stream_add_modules(GByteArray *stream, const char *build_id)
{
	Wire__Module module = WIRE__MODULE__INIT;
	module.path = (char *)"/nowhere/shop";
	module.start = STREAM_MODULE;
	module.end = STREAM_MODULE + TARGET_PAGE;
	module.build_id = (ProtobufCBinaryData){strlen(build_id), (uint8_t *)build_id};
	Wire__ModuleList list = WIRE__MODULE_LIST__INIT;
	list.n_modules = 1;
	list.modules = (Wire__Module *[]){&module};
	add_frame(stream, &FRAMES_REPLY(MODULE_LIST, module_list, &list), NULL, 0);
}

void stream_add_file(GByteArray *stream, const void *bytes, size_t size)
{
	Wire__FilePart part = WIRE__FILE_PART__INIT;
	part.module_start = STREAM_MODULE;
	part.file_size = size;
	for (; part.offset < size; part.offset += part.size) {
		part.size = MIN(size - part.offset, size / 2 + 1);
		add_frame(stream, &FRAMES_REPLY(FILE_PART, file_part, &part),
			  (const uint8_t *)bytes + part.offset, part.size);
	}
}

void stream_add_start(GByteArray *stream)
{
	uint64_t registers[CPU_REGISTER_COUNT] = {[CPU_STACK_POINTER] = STREAM_MAPPING};
	Wire__Thread thread = WIRE__THREAD__INIT;
	thread.tid = 7;
	thread.n_registers = CPU_REGISTER_COUNT;
	thread.registers = registers;
	Wire__Mapping mapping = WIRE__MAPPING__INIT;
	mapping.start = STREAM_MAPPING;
	mapping.end = STREAM_MAPPING + STREAM_MAPPING_SIZE;
	mapping.readable = mapping.writable = true;
	mapping.contents = WIRE__MAPPING__CONTENTS__SENT;
	Wire__CaptureStart start = WIRE__CAPTURE_START__INIT;
	start.method = WIRE__METHOD__FORK;
	start.n_threads = start.n_mappings = 1;
	start.threads = (Wire__Thread *[]){&thread};
	start.mappings = (Wire__Mapping *[]){&mapping};
	add_frame(stream, &FRAMES_REPLY(CAPTURE_START, capture_start, &start), NULL, 0);
}

void stream_add_page(GByteArray *stream, target_addr address, uint8_t fill, Wire__Encoding encoding)
{
	uint8_t page[TARGET_PAGE], packed[TARGET_PAGE];
	memset(page, fill, sizeof(page));
	Wire__Block block = WIRE__BLOCK__INIT;
	block.address = address;
	block.size = sizeof(page);
	block.encoding = encoding;
	bool raw = encoding == WIRE__ENCODING__RAW;
	add_frame(stream, &FRAMES_REPLY(BLOCK, block, &block), raw ? page : packed,
		  raw ? sizeof(page)
		      : ZSTD_compress(packed, sizeof(packed), page, sizeof(page), 1));
}

void stream_add_unchanged(GByteArray *stream, struct range pages, uint8_t bits)
{
	Wire__Block block = WIRE__BLOCK__INIT;
	block.address = pages.start;
	block.size = range_size(pages);
	block.unchanged = (ProtobufCBinaryData){1, &bits};
	add_frame(stream, &FRAMES_REPLY(BLOCK, block, &block), NULL, 0);
}

void stream_add_end(GByteArray *stream, uint64_t bytes)
{
	Wire__CaptureEnd end = WIRE__CAPTURE_END__INIT;
	end.bytes = bytes;
	add_frame(stream, &FRAMES_REPLY(CAPTURE_END, capture_end, &end), NULL, 0);
}

void stream_add_mark(GByteArray *stream, const char *label)
{
	Wire__Event event = WIRE__EVENT__INIT;
	event.kind = WIRE__EVENT__KIND__MARK;
	event.label = (char *)label;
	add_frame(stream, &FRAMES_REPLY(EVENT, event, &event), NULL, 0);
}

void stream_add_failure(GByteArray *stream, Wire__Failure__Cause cause, const char *message)
{
	Wire__Failure failure = WIRE__FAILURE__INIT;
	failure.cause = cause;
	failure.message = (char *)message;
	add_frame(stream, &FRAMES_REPLY(FAILURE, failure, &failure), NULL, 0);
}

struct memory_link {
	struct link link;
	const uint8_t *at;
	size_t left;
};

struct memory_route {
	struct route route;
	const uint8_t *bytes;
	size_t size;
};

static ssize_t read_memory(struct link *link, void *into, size_t size, GError **error)
{
	struct memory_link *memory = (struct memory_link *)link;
	if (memory->left == 0) {
		link->hung_up = true;
		error_set(error, ERROR_LINK_LOST, "the stream has ended");
		return -1;
	}
	size = MIN(size, memory->left);
	memcpy(into, memory->at, size);
	memory->at += size;
	memory->left -= size;
	return size;
}

static ssize_t write_nowhere(struct link *link G_GNUC_UNUSED, const void *bytes G_GNUC_UNUSED,
			     size_t size, GError **error G_GNUC_UNUSED)
{
	return size;
}

static struct link *connect_memory(struct route *route, int cancel_fd G_GNUC_UNUSED,
				   GError **error G_GNUC_UNUSED)
{
	static const struct link_kind kind = {.read = read_memory, .write = write_nowhere};
	struct memory_link *memory = g_new(struct memory_link, 1);
	link_init(&memory->link, &kind, -1, -1);
	memory->at = ((struct memory_route *)route)->bytes;
	memory->left = ((struct memory_route *)route)->size;
	return &memory->link;
}

static void release_nothing(struct route *route G_GNUC_UNUSED)
{
}

struct source *stream_open(const uint8_t *bytes, size_t size, GError **error)
{
	static const struct route_kind kind = {connect_memory, release_nothing};
	static const struct source_options options;
	struct memory_route *memory = g_new(struct memory_route, 1);
	*memory = (struct memory_route){{.kind = &kind, .advice = "try again"}, bytes, size};
	return client_open(&memory->route, &options, error);
}
