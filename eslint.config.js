import js from "@eslint/js";
import globals from "globals";

const BROWSER = ["src/**/*.js", "examples/hud/**/*.js"];
const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Screen text must stay text: use textContent." })),
      ],
    },
  },
  { files: BROWSER, languageOptions: { globals: globals.browser } },
  { ignores: BROWSER, languageOptions: { globals: globals.node } },
  // These run in Node, and hand functions to the page.
  { files: ["tests/browser/*.js"], languageOptions: { globals: globals.browser } },
];
