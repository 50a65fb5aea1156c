import js from '@eslint/js';
import globals from 'globals';

// The layers of client_web/js, lowest first. A directory imports only from itself and from lower layers.
const LAYERS = [
    ['lib'],
    ['math'],
    ['time'],
    ['document', 'places'],
    ['net'],
    ['state'],
    ['viewport'],
    ['input'],
    ['widgets'],
    ['overlay', 'panels'],
];

const importRules = LAYERS.flatMap((layer, index) =>
    layer.map((directory) => {
        const allowed = LAYERS.slice(0, index).flat();
        const pattern = {
            regex: `^\\.\\./(?!(${allowed.join('|')})/)`,
            message: `${directory}/ may import only from lower layers: [${allowed.join(', ')}].`,
        };
        return {
            files: [`client_web/js/${directory}/**`],
            rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] },
        };
    }),
);

export default [
    { ignores: ['build*/'] },
    js.configs.recommended,
    { rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' } },
    { files: ['client_web/**'], languageOptions: { globals: globals.browser } },
    { ignores: ['client_web/**'], languageOptions: { globals: globals.nodeBuiltin } },
    // These also contain functions that run in the page.
    {
        files: ['tests/browser/**', 'tests/deploy/**', 'tests/support/{main-path,page-object}.js'],
        languageOptions: { globals: globals.browser },
    },
    ...importRules,
];
