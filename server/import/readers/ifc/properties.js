// Reads property sets and quantity sets as attributes with the keys "SET.PROPERTY".
import { getEntity, getText, getValue } from './entities.js';

/** @typedef {import('./entities.js').IfcModel} IfcModel */
/** @typedef {{values: Record<string, unknown>, byteCount: number}} PropertySet */

const MAX_PRODUCT_BYTES = 48 << 10; // leaves room for the other attributes in an object's 64 KiB
const MAX_TOTAL_BYTES = 128 << 20; // the GLB's JSON is one string, which V8 limits to 512 MiB
const VALUE_ATTRIBUTES = [
    'NominalValue',
    'EnumerationValues',
    'ListValues',
    'LengthValue',
    'AreaValue',
    'VolumeValue',
    'CountValue',
    'WeightValue',
    'TimeValue',
    'NumberValue',
];

/**
 * Returns a JSON value, or undefined for an empty one. A list of one value gives that value.
 * @param {any} attribute
 * @returns {unknown}
 */
function convertValue(attribute) {
    if (Array.isArray(attribute))
        return attribute.length > 1 ? attribute.map(convertValue) : convertValue(attribute[0]);
    const value = getValue(attribute);
    return typeof value === 'boolean' || Number.isFinite(value) ? value : getText(value);
}

/**
 * @param {IfcModel} model
 * @param {number} expressId
 * @returns {PropertySet}
 */
function readPropertySet(model, expressId) {
    const set = getEntity(model, expressId);
    /** @type {Record<string, unknown>} */
    const values = {};
    for (const reference of [set?.HasProperties ?? set?.Quantities ?? []].flat()) {
        const property = getEntity(model, reference);
        const value = convertValue(VALUE_ATTRIBUTES.map((name) => property?.[name]).find(Boolean));
        if (value !== undefined) values[`${getText(set.Name) ?? ''}.${getText(property.Name) ?? ''}`] = value;
    }
    return { values, byteCount: Buffer.byteLength(JSON.stringify(values)) };
}

export class PropertyReader {
    /** @type {Map<number, PropertySet>} */
    sets = new Map();
    totalBytes = 0;
    truncatedProductCount = 0;

    /** @param {IfcModel} model */
    constructor(model) {
        this.model = model;
    }

    /**
     * Returns the properties of one product. A later set overrides an earlier one.
     * @param {number[]} setIds
     */
    readProperties(setIds) {
        /** @type {Record<string, unknown>} */
        const values = {};
        const maxTotalBytes = Math.min(this.totalBytes + MAX_PRODUCT_BYTES, MAX_TOTAL_BYTES);
        for (const id of setIds) {
            const set = this.sets.get(id) ?? readPropertySet(this.model, id);
            if (this.totalBytes + set.byteCount > maxTotalBytes) {
                this.truncatedProductCount++;
                break;
            }
            this.sets.set(id, set);
            this.totalBytes += set.byteCount;
            Object.assign(values, set.values);
        }
        return values;
    }

    listWarnings() {
        return this.truncatedProductCount
            ? [
                  `${this.truncatedProductCount} products lack property sets, which are limited to ${MAX_PRODUCT_BYTES} bytes for a product and ${MAX_TOTAL_BYTES} for a file`,
              ]
            : [];
    }
}
