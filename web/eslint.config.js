// Paths are from the top of the tree, where `make lint-page` runs ESLint.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  js.configs.recommended,
  { rules: { eqeqeq: "error" } },
  {
    files: ["**/*.js", "**/*.mjs"],
    // Tests hand functions to the browser, so they use its names as well as Node's.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
  {
    files: ["web/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": [
        "error",
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      // Keys come from the target, so no text may ever be parsed as markup.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
);
