#include "report/folder/holders_file.h"

#include "holders/outline.h"
#include "report/folder/json_out.h"
#include "report/folder/run_json.h"
#include "report/text/text.h"

static json_t *with_amount(json_t *object, struct amount amount)
{
	json_object_set_new(object, "total", json_integer((json_int_t)amount.total));
	json_object_set_new(object, "count", json_integer((json_int_t)amount.count));
	return object;
}

static json_t *path_to_json(const struct path *path)
{
	static const char *const roots[] = {
		[ROOT_NAMED] = "named",         [ROOT_RUNTIME] = "runtime",
		[ROOT_GLOBAL] = "global",       [ROOT_TLS] = "tls",
		[ROOT_STACK] = "stack",         [ROOT_REGISTER] = "register",
		[ROOT_UNCLAIMED] = "unclaimed", [ROOT_LOST] = "unreachable",
	};
	json_t *steps = json_array();
	FOR_EACH_IN (const struct path_step, step, path->steps)
		json_array_append_new(steps,
				      json_pack("{so sb sb so*}", "text", text_to_json(step->text),
						"repeated", step->is_repeated, "conservative",
						step->is_conservative, "implied",
						step->is_implied ? json_true() : NULL));
	return with_amount(json_pack("{so ss sb so}", "text", text_to_json(path->text), "root",
				     roots[path->root_kind], "doubtful", path->is_doubtful, "steps",
				     steps),
			   path->amount);
}

json_t *holders_file_key_to_json(const char *key, const struct paths *paths)
{
	json_t *evidence = json_array(), *list = json_array();
	for (enum evidence kind = 0; kind < EVIDENCE_COUNT; kind++)
		if (paths->by_evidence[kind].count)
			json_array_append_new(evidence,
					      with_amount(json_pack("{ss}", "evidence",
								    names_evidence_text(kind)),
							  paths->by_evidence[kind]));
	for (guint i = 0; i < paths->list->len; i++)
		json_array_append_new(list, path_to_json(paths->list->pdata[i]));
	json_t *entry = with_amount(json_pack("{so}", "key", text_to_json(key)), paths->sum);
	json_object_update_new(entry,
			       json_pack("{sI so sI so}", "unreachable_total",
					 (json_int_t)paths->lost.total, "evidence", evidence,
					 "path_count", (json_int_t)paths->count, "paths", list));
	return entry;
}

static json_t *tree_to_json(const GArray *nodes)
{
	g_autoptr(GPtrArray) objects = g_ptr_array_new();
	for (guint i = 0; i < nodes->len; i++) {
		const struct outline_node *node = &g_array_index(nodes, struct outline_node, i);
		json_t *object = json_pack("{so so* sI sI s[]}", "name", text_to_json(node->name),
					   "key", node->is_root ? NULL : text_to_json(node->name),
					   "retained", (json_int_t)node->retained, "count",
					   (json_int_t)node->count, "children");
		g_ptr_array_add(objects, object);
		if (i)
			json_array_append_new(
				json_object_get(objects->pdata[node->parent], "children"), object);
	}
	return objects->pdata[0];
}

void holders_file_append(GString *out, const struct run_holders *holders)
{
	json_t *keys = json_array();
	FOR_EACH_IN (const struct key_holders, held, holders->keys) {
		json_t *entry = holders_file_key_to_json(held->key, held->paths);
		json_object_set_new(entry, "retained", json_integer((json_int_t)held->retained));
		json_object_set_new(entry, "suspect", json_boolean(held->is_suspect));
		json_array_append_new(keys, entry);
	}
	json_auto_t *file = json_pack("{si sI so so so so? sI}", "format_version",
				      RUN_FORMAT_VERSION, "sample", (json_int_t)holders->sample,
				      "seconds", json_out_seconds(holders->elapsed_ns), "partial",
				      text_to_json(holders->flaw), "keys", keys, "tree",
				      holders->outline ? tree_to_json(holders->outline) : NULL,
				      "pid", (json_int_t)holders->outline_pid);
	g_autofree char *line = json_dumps(file, JSON_COMPACT | JSON_REAL_PRECISION(15));
	g_string_append_printf(out, "%s\n", line);
}

json_t *holders_file_read(const char *folder, const char *name, GError **error)
{
	json_auto_t *file = run_json_read(folder, name, error);
	if (!file || !run_json_check_version(folder, file, error))
		return NULL;
	if (holders_file_number(file, "format_version"))
		return json_incref(file);
	error_set(error, ERROR_FAILED, "%s/%s was not written by heapcensus; give a run's folder",
		  folder, name);
	return NULL;
}

json_t *holders_file_find(const json_t *list, const char *name, const char *text)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (g_str_equal(holders_file_text(json_array_get(list, i), name), text))
			return json_array_get(list, i);
	return NULL;
}

const char *holders_file_text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "";
}

uint64_t holders_file_number(const json_t *object, const char *name)
{
	json_int_t number = json_integer_value(json_object_get(object, name));
	return MAX(number, 0);
}
