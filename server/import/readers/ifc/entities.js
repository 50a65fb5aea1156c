// Access to the entities of an open web-ifc model.

/** @typedef {{webIfc: typeof import('web-ifc'), api: import('web-ifc').IfcAPI, id: number}} IfcModel */

/**
 * Returns the entity, or undefined if it is missing or malformed.
 * @param {IfcModel} model
 * @param {number | {value: number} | null | undefined} reference
 * @returns {any}
 */
export function getEntity({ api, id }, reference) {
    const expressId = typeof reference === 'number' ? reference : reference?.value;
    try {
        return typeof expressId === 'number' ? api.GetLine(id, expressId) : undefined;
    } catch {
        return undefined;
    }
}

/**
 * @param {IfcModel} model
 * @param {number} type
 * @param {boolean} includesSubtypes
 * @returns {number[]}
 */
export function listEntityIds({ api, id }, type, includesSubtypes = false) {
    const vector = api.GetLineIDsWithType(id, type, includesSubtypes);
    return Array.from({ length: vector.size() }, (_, index) => vector.get(index));
}

/**
 * @param {IfcModel} model
 * @param {number} type
 * @returns {any[]}
 */
export function listEntities(model, type) {
    return listEntityIds(model, type)
        .map((expressId) => getEntity(model, expressId))
        .filter(Boolean);
}

/**
 * Unwraps a typed value, or a list of them.
 * @param {any} attribute
 * @returns {any}
 */
export function getValue(attribute) {
    const value = attribute?.value ?? attribute ?? undefined;
    return Array.isArray(value) ? value.map(getValue) : value;
}

/**
 * Returns text that is valid in JSON, which a lone surrogate or a NUL is not.
 * @param {any} attribute
 */
export function getText(attribute) {
    const value = getValue(attribute);
    return typeof value === 'string' && value
        ? Buffer.from(value).toString().replaceAll('\0', '')
        : undefined;
}

/**
 * @param {IfcModel} model
 * @param {number} expressId
 */
export function getTypeName({ api, id }, expressId) {
    return api.GetNameFromTypeCode(api.GetLineType(id, expressId));
}
