// Needs NODE_PATH, which scripts/lint sets.
const { configs } = require('@eslint/js');
const globals = require('globals');

module.exports = [
    configs.recommended,
    {
        languageOptions: { sourceType: 'script', globals: globals.browser },
        rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': ['error', { destructuring: 'all' }], 'no-eval': 'error' },
    },
    { files: ['tests/**', 'eslint.config.js'], languageOptions: { sourceType: 'commonjs', globals: globals.node } },
];
