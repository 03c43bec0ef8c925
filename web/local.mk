# The page is bundled into web/page_bundle.c. A tarball carries that file, and so needs no npm.
WEB_FILES = web/.npmrc web/package.json web/package-lock.json web/tsconfig.json web/bundle.js
WEB_FILES += web/src/index.html
WEB_FILES += web/src/main.ts
WEB_FILES += web/src/style.css

EXTRA_DIST += $(WEB_FILES) web/eslint.config.js
MAINTAINERCLEANFILES += web/page_bundle.c

WEB_MODULES = $(srcdir)/web/node_modules
WEB_INSTALL = cmp -s $(srcdir)/web/package-lock.json $(WEB_MODULES)/.installed || \
	(cd $(srcdir)/web && npm ci --loglevel=error --no-audit --no-fund --ignore-scripts \
		--prefer-offline --include=dev >&2 && cp package-lock.json node_modules/.installed)

web/page_bundle.c: $(WEB_FILES)
	$(AM_V_at)$(MKDIR_P) web && ($(WEB_INSTALL))
	$(AM_V_GEN)node $(srcdir)/web/bundle.js $@

lint-page:
	$(AM_V_at)$(WEB_INSTALL)
	$(AM_V_at)$(WEB_MODULES)/.bin/tsc -p $(srcdir)/web
	$(AM_V_at)cd $(srcdir) && web/node_modules/.bin/eslint -c web/eslint.config.js \
		--max-warnings 0 --no-error-on-unmatched-pattern web tests/browser
.PHONY: lint-page
