/* GLib's containers and objects. glib.hints says what their void pointers hold. */
#include <glib-object.h>
#include <stdint.h>

#include "truth.h"

enum {
	MANY = 5000,
	FEW = 200
};

struct user {
	char *name;
	long visits[6];
};

typedef struct {
	GObject parent;
	char *title;
	long sizes[8];
} ShopWindow;

typedef struct {
	GObjectClass parent;
} ShopWindowClass;

typedef struct {
	struct user *owner;
} ShopWindowPrivate;

GType shop_window_get_type(void);
G_DEFINE_TYPE_WITH_PRIVATE(ShopWindow, shop_window, G_TYPE_OBJECT)

static void shop_window_class_init(ShopWindowClass *class G_GNUC_UNUSED)
{
}

static void shop_window_init(ShopWindow *window G_GNUC_UNUSED)
{
}

struct {
	GHashTable *users;
	GPtrArray *windows;
	GArray *numbers;
	GTree *ranks;
	GList *recent;
	GSList *waiting;
	GQueue *queue;
	GString *lines[FEW];
	GBytes *blobs[FEW];
} shop;

static void *noted(void *address, const char *key)
{
	truth_record(address, key);
	return address;
}

static char *text(int number)
{
	return noted(g_strdup_printf("the text with the number %d", number), "char[n]");
}

static struct user *user(int number)
{
	struct user *made = noted(g_new0(struct user, 1), "user");
	made->name = text(number);
	return made;
}

static int compare(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void add(int number)
{
	ShopWindow *window = noted(g_object_new(shop_window_get_type(), NULL), "ShopWindow");
	window->title = text(number);
	((ShopWindowPrivate *)shop_window_get_instance_private(window))->owner = user(number);
	g_ptr_array_add(shop.windows, window);
	g_ptr_array_add(shop.windows, noted(g_object_new(G_TYPE_OBJECT, NULL), "GObject"));
	g_hash_table_insert(shop.users, text(number), user(number));
	g_array_append_val(shop.numbers, number);
	noted(g_tree_insert_node(shop.ranks, GINT_TO_POINTER(number), NULL), "GTreeNode");
	shop.recent = noted(g_list_prepend(shop.recent, user(number)), "GList");
	shop.waiting = noted(g_slist_prepend(shop.waiting, NULL), "GSList");
	g_queue_push_head(shop.queue, NULL);
	noted(shop.queue->head, "GList");
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	shop.users = noted(g_hash_table_new(g_str_hash, g_str_equal), "GHashTable");
	shop.windows = noted(g_ptr_array_new(), "GPtrArray");
	shop.numbers = noted(g_array_new(FALSE, FALSE, sizeof(int)), "GArray");
	shop.ranks = noted(g_tree_new(compare), "GTree");
	shop.queue = noted(g_queue_new(), "GQueue");
	for (int i = 0; i < MANY; i++)
		add(i);
	for (int i = 0; i < FEW; i++) {
		shop.lines[i] = noted(g_string_new("a line of text"), "GString");
		noted(shop.lines[i]->str, "char[n]");
		shop.blobs[i] = noted(g_bytes_new_take(noted(g_malloc0(100), "GBytes data"), 100),
				      "GBytes");
	}
	noted(shop.windows->pdata, "GPtrArray data");
	noted(shop.numbers->data, "GArray data");
	void **table = (void **)shop.users; /* its three arrays follow four words */
	noted(table[4], "GHashTable keys");
	noted(table[5], "GHashTable hashes");
	noted(table[6], "GHashTable values");
	truth_wait();
	return 0;
}
