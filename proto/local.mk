PROTO_GENERATED = proto/heapcensus.pb-c.c proto/heapcensus.pb-c.h
PROTO_FILES = proto/frame.c proto/frame.h proto/rendezvous.h $(PROTO_GENERATED)
# Not for the stub inside a target.
PROTO_CHANGES = proto/changes.c proto/changes.h

BUILT_SOURCES += $(PROTO_GENERATED)
MAINTAINERCLEANFILES += $(PROTO_GENERATED)
EXTRA_DIST += proto/heapcensus.proto

proto/heapcensus.pb-c.c: proto/heapcensus.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=. $(top_srcdir)/proto/heapcensus.proto
proto/heapcensus.pb-c.h: proto/heapcensus.pb-c.c ;
