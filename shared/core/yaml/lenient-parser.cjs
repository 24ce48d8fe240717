// Few documents need this parser, and reading is synchronous, so it is loaded by `require` on first use.
/* global exports, require */
// eslint-disable-next-line @typescript-eslint/no-require-imports
exports.lenientParser = () => require('js-yaml-4');
