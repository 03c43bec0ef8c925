// What only a function pointer gives away, and containers on a memory resource.
#include <any>
#include <coroutine>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <vector>

#include "truth_new.h"

namespace app
{

struct Request {
	std::string path = text(1);
	long times[8];
};

struct Reply {
	long codes[12];
};

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return {std::coroutine_handle<promise_type>::from_promise(*this)};
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) Task serve()
{
	auto request = AS("app::Request", std::make_unique<Request>());
	co_await std::suspend_always{};
	TRUTH_KEEP(request.get());
}

struct Server {
	std::vector<Task> tasks;
	std::vector<std::any> values;
	std::vector<std::function<long()>> callbacks;
	std::pmr::map<int, Reply> replies;
	std::pmr::vector<std::pmr::string> lines;
};

} // namespace app

using namespace app;

static std::string closure_key(int line)
{
	return "add_callbacks::(lambda at line " + std::to_string(line) + ")";
}

Server *server;

// Two closures of one function and one size.
__attribute__((noinline)) void add_callbacks()
{
	auto first = [reply = Reply{}] { return reply.codes[0]; };
	int first_line = __LINE__ - 1;
	auto second = [reply = Reply{}] { return reply.codes[1]; };
	int second_line = __LINE__ - 1;
	std::function<long()> both[] = {
		as(closure_key(first_line).c_str(), [&] { return std::function<long()>(first); }),
		as(closure_key(second_line).c_str(), [&] { return std::function<long()>(second); }),
	};
	for (auto &callback : both)
		AS("std::function<long()>[n]", server->callbacks.push_back(std::move(callback)));
}

// A buffer that fills most of a block, after some nodes.
struct Journal {
	std::pmr::monotonic_buffer_resource resource{24000};
	std::pmr::list<Reply> replies{20, &resource};
	std::pmr::vector<std::pmr::string> lines{400, "a line with 40 bytes, which is aligned.",
						 &resource};
} * journal;

namespace app
{

// A skip list's node, with its key behind it, at the start of a block.
struct Tower {
	Tower *next[1];
} * tower;

} // namespace app

void add_tower()
{
	char *block = new char[1 << 16]();
	tower = new (block) Tower{reinterpret_cast<Tower *>(block + 64)};
	std::string("\027a key after its length.").copy(block + sizeof(Tower), 24);
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	if (argc > 2) {
		journal = new Journal;
		add_tower();
		truth_wait();
		return 0;
	}
	server = AS("app::Server", new Server);
	for (int i = 0; i < 4000; i++) {
		Task task = AS("coroutine frame of app::serve", serve());
		if (i % 10 == 0)
			task.handle.resume();
		AS("app::Task[n]", server->tasks.push_back(task));

		std::any large = AS("app::Request", std::any(Request()));
		std::any small = AS("app::Reply", new Reply());
		AS("std::any[n]", server->values.push_back(std::move(large)));
		AS("std::any[n]", server->values.push_back(std::move(small)));
		add_callbacks();

		truth_record(&server->replies[i], "std::pmr::map<int, app::Reply> node");
		truth_record(server->lines.emplace_back(40, 'x').data(), "char[n]");
	}
	truth_record(server->lines.data(), "std::pmr::string[n]");
	truth_wait();
}
