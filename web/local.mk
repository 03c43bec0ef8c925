# The page is bundled into web/page_bundle.c. A tarball carries that file, and so needs no npm.
WEB_FILES = web/.npmrc web/package.json web/package-lock.json web/tsconfig.json web/bundle.js
WEB_FILES += web/src/api.ts
WEB_FILES += web/src/app.ts
WEB_FILES += web/src/chart.ts
WEB_FILES += web/src/columns.ts
WEB_FILES += web/src/comparison.ts
WEB_FILES += web/src/cost_tab.ts
WEB_FILES += web/src/details.ts
WEB_FILES += web/src/dom.ts
WEB_FILES += web/src/figure_table.ts
WEB_FILES += web/src/format.ts
WEB_FILES += web/src/grid.ts
WEB_FILES += web/src/header.ts
WEB_FILES += web/src/heap_tab.ts
WEB_FILES += web/src/history.ts
WEB_FILES += web/src/index.html
WEB_FILES += web/src/keys.ts
WEB_FILES += web/src/link.ts
WEB_FILES += web/src/main.ts
WEB_FILES += web/src/memory.ts
WEB_FILES += web/src/memory_tab.ts
WEB_FILES += web/src/memory_uses.ts
WEB_FILES += web/src/moment_bar.ts
WEB_FILES += web/src/narrowing.ts
WEB_FILES += web/src/palette.ts
WEB_FILES += web/src/paths.ts
WEB_FILES += web/src/phase_panel.ts
WEB_FILES += web/src/plot.ts
WEB_FILES += web/src/process_tab.ts
WEB_FILES += web/src/ranking.ts
WEB_FILES += web/src/retained_tab.ts
WEB_FILES += web/src/run.ts
WEB_FILES += web/src/scene.ts
WEB_FILES += web/src/source.ts
WEB_FILES += web/src/span_panel.ts
WEB_FILES += web/src/span_totals.ts
WEB_FILES += web/src/sparkline.ts
WEB_FILES += web/src/stage.ts
WEB_FILES += web/src/state.ts
WEB_FILES += web/src/style.css
WEB_FILES += web/src/style_base.css
WEB_FILES += web/src/style_chart.css
WEB_FILES += web/src/style_details.css
WEB_FILES += web/src/style_header.css
WEB_FILES += web/src/style_lanes.css
WEB_FILES += web/src/style_table.css
WEB_FILES += web/src/style_verdict.css
WEB_FILES += web/src/table.ts
WEB_FILES += web/src/timeline.ts
WEB_FILES += web/src/verdict.ts

EXTRA_DIST += $(WEB_FILES) web/eslint.config.js web/.prettierrc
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
	$(AM_V_at)cd $(srcdir) && web/node_modules/.bin/prettier --config web/.prettierrc \
		--log-level warn --check '{web,tests/browser}/**/*.{ts,css,js,mjs}'
.PHONY: lint-page
