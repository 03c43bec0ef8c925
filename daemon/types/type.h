/*
 * Types, from DWARF or made up by a rule or a hint. Equal ones of different units are one struct
 * type. Qualifiers and typedefs are gone, and a struct's members are read when first asked for.
 */
#pragma once

#include "types/catalog.h"

enum type_kind {
	TYPE_VOID,
	TYPE_SCALAR,
	TYPE_FUNCTION,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_CHOICE, /* one of several, as its own fields say */
};

/* What an object is taken for, given a type T. */
enum shape_form {
	SHAPE_POINTEE, /* one T, several, or something that starts with one: the object decides */
	SHAPE_SINGLE,
	SHAPE_ARRAY,  /* as many as fit */
	SHAPE_SPAN,   /* an array whose owner says which elements are in use */
	SHAPE_TABLE,  /* a Swiss table: buckets, and a control byte for each; see instance.h */
	SHAPE_INSIDE, /* something with a T at an offset */
	SHAPE_PART,   /* the same, once it is clear that the whole has no name */
};

/* An unsigned field of up to eight bytes. A size of 0 is no field. */
struct number {
	int64_t offset;
	uint8_t size, shift;
	uint64_t mask;
};

struct condition {
	struct number field;
	uint64_t value;
	bool is_negated;
};

struct variant {
	const struct condition *conditions; /* all must hold */
	unsigned condition_count;
	struct type *type;
};

struct member {
	const char *name; /* NULL for a base class or an anonymous member */
	struct type *type;
	uint64_t offset;
	uint8_t bit_shift, bit_size;
	bool is_base;
	/* For a virtual base: how far before the vtable's address its offset is kept. */
	uint32_t vtable_back;
};

struct container;

/* Tells what a container owns; see container.h. */
typedef void type_follower(const struct container *container);

enum {
	LEAD_MAX_FIELDS = 4,
	LEAD_PAST_ANY = -1
};

/* What a rule or a hint knows of where a pointer leads, beyond its declared type. */
struct lead {
	enum shape_form form;
	const char *key; /* in place of the one that the type and the form give */
	uint64_t tag_bits;
	int64_t past;    /* how far into the object it points */
	uint32_t header; /* it points to the object's start, and the elements begin here */
	uint32_t words;  /* if `follow` reads several pointers, how many */
	uint32_t
		stride; /* it leads to a pool, whose items begin at `header` and lie so far apart */
	const struct condition
		*conditions; /* on the target, or on each item, all of which must hold */
	unsigned condition_count;
	bool is_hint;
	bool is_loose;        /* it may be left over, or only borrow */
	bool may_be_sentinel; /* it may lead back to the container */
	type_follower *follow;
	struct number fields[LEAD_MAX_FIELDS]; /* for `follow`, from the pointer's own place */
};

struct type {
	enum type_kind kind;
	const char *name;     /* as keys have it; NULL for an anonymous struct */
	const char *raw_name; /* of a struct, as the compiler wrote it */
	const char *alias;    /* a pointer's typedef */
	uint64_t size;
	bool is_declaration;
	bool is_variable;   /* see type_of_variable() */
	bool holds_address; /* an integer that is meant to: uintptr_t */
	bool is_loose;      /* any of its pointers may be left over */

	struct type *target;     /* of a pointer; an array's element */
	const struct lead *lead; /* NULL for a plain pointer */
	uint64_t count;          /* of an array; 0 if it is flexible */
	struct number length;    /* how many of them are in use, from the array's own place */

	const struct variant *variants; /* the first that applies counts */
	unsigned variant_count;

	struct catalog_module *module; /* NULL if it is made up */
	struct entry entry;
	struct type *const *definitions; /* of a declaration, once looked for */
	bool is_loaded, has_destructor;
	struct member *members;
	unsigned member_count;
	struct type **parameters; /* a template's type arguments */
	unsigned parameter_count;

	bool has_stand_in, has_pointer;
	struct type *stand_in, *pointer; /* see rules.h */
};

/* Types in a list that ends with NULL. */
typedef struct type *const *type_list;

struct type *type_void(struct catalog *catalog);
struct type *type_scalar(struct catalog *catalog, const char *name, uint64_t size);
struct type *type_pointer(struct catalog *catalog, struct type *target, const char *name,
			  const char *alias);
struct type *type_array(struct catalog *catalog, struct type *element, uint64_t count);

/* The type of that identity, which it takes over. A new one is zeroed, and `is_new` says so. */
struct type *type_intern(struct catalog *catalog, char *identity, bool *is_new);

/* These make a new type each time. */
struct type *type_lead(struct catalog *catalog, struct type *target, const struct lead *lead);
struct type *type_counted_array(struct catalog *catalog, struct type *element, uint64_t capacity,
				struct number length);
struct type *type_choice(struct catalog *catalog, uint64_t size, const struct variant *variants,
			 unsigned count);

/* A made-up struct, one for each name and size. Give it members unless it `is_loaded`. */
struct type *type_struct(struct catalog *catalog, const char *name, uint64_t size);
void type_set_members(struct catalog *catalog, struct type *type, const struct member *members,
		      unsigned count);

/* A made-up class of which only the name is known. */
struct type *type_name_only(struct catalog *catalog, const char *name);

/* A whole integer of that size. */
static inline struct number type_integer_at(int64_t offset, uint8_t size)
{
	return (struct number){offset, size, 0, UINT64_MAX >> (64 - 8 * size)};
}

/* Where a member's bits lie, counted from the offset `from`. */
struct number type_number(const struct member *member, uint64_t from);
bool type_same(const struct type *a, const struct type *b);

static inline bool type_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

enum {
	/* Of members within members. Only damaged debug information goes deeper. */
	TYPE_MAX_DEPTH = 96
};
