// Qt's containers and objects, for Qt 5 or 6. They use malloc, so each is recorded once it is full.
#include <QtCore/QHash>
#include <QtCore/QList>
#include <QtCore/QMap>
#include <QtCore/QObject>
#include <QtCore/QSet>
#include <QtCore/QString>
#include <QtCore/QVector>

#include "goods.h"

static QString words(int number)
{
	QString text = QString(20 + number % 40, 'w') + QString::number(number);
	truth_record(text.constData(), "QChar[n]");
	return text;
}

struct Entry {
	QString title;
	QByteArray bytes;
};

static Entry entry(int number)
{
	Entry made = {words(number), QByteArray(30 + number % 50, 'b')};
	truth_record(made.bytes.constData(), "char[n]");
	return made;
}

struct Widget : QObject {
	using QObject::QObject;
	Entry entry;

	void record()
	{
		truth_record(this, "Widget");
		truth_record(d_ptr.data(), "QObjectPrivate");
		if (!children().empty())
			truth_record(&children()[0], "QObject*[n]");
	}
};

struct Store {
	QVector<Entry> vector;
	QList<Entry> list;
	QList<QString> strings;
	QHash<QString, Entry> hash;
	QHash<int, Part *> parts;
	QSet<QString> set;
	QMap<int, Entry> map;
	Widget *window;
} store;

template <typename Container> static void record_all(const Container &container, const char *key)
{
	for (auto at = container.constBegin(); at != container.constEnd(); ++at)
		truth_record(&*at, key);
}

static void record_containers()
{
	record_all(store.vector, "Entry[n]");
	record_all(store.strings, "QString[n]");
#if QT_VERSION_MAJOR == 5
	record_all(store.list, "Entry");
	truth_record(store.list.constBegin().i, "Entry*[n]");
	record_all(store.hash, "QHash<QString, Entry> node");
	record_all(store.parts, "QHash<int, Part*> node");
	record_all(store.set, "QSet<QString> node");
	record_all(store.map, "QMap<int, Entry> node");
#else
	record_all(store.list, "Entry[n]");
	record_all(store.hash, "QHash<QString, Entry> entries");
	record_all(store.parts, "QHash<int, Part*> entries");
	record_all(store.set, "QSet<QString> entries");
	record_all(store.map, "std::map<int, Entry> node");
#endif
}

/* The first word of a hash leads to its shared data, which leads to its buckets. */
template <typename Hash> static void record_buckets(const Hash &hash, const std::string &name)
{
	void **data = *(void **const *)&hash;
	truth_record(data, (name + " data").c_str());
	truth_record(data[QT_VERSION_MAJOR == 5 ? 1 : 4], (name + " buckets").c_str());
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	for (int i = 0; i < MANY; i++) {
		store.vector.append(entry(i));
		store.list.append(entry(i));
		store.strings.append(words(i));
		store.hash.insert(words(i), entry(i));
		store.parts.insert(i, part().release());
		store.set.insert(words(i));
		store.map.insert(i, entry(i));
	}
	store.window = new Widget;
	for (int i = 0; i < FEW; i++) {
		Widget *child = new Widget(store.window);
		child->entry = entry(i);
		child->record();
	}
	store.window->record();
	for (int i = 0; i < FEW; i++)
		delete store.parts.take(7 * i);
	record_containers();
	record_buckets(store.hash, "QHash<QString, Entry>");
	record_buckets(store.parts, "QHash<int, Part*>");
	record_buckets(store.set, "QSet<QString>");
	truth_wait();
}
