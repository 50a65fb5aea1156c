// Describes a product by its own attributes and by the entities that it is related to.
import { getEntity, getText, getTypeName, getValue, listEntities, listEntityIds } from './entities.js';
import { PropertyReader } from './properties.js';

/** @typedef {import('./entities.js').IfcModel} IfcModel */
/** @typedef {Record<string, unknown> & {type: string, materials?: string[]}} ProductAttributes */

const MAX_DEPTH = 32; // of a chain of references, which may be cyclic in a malformed file
/** The attributes that lead from an IfcMaterialSelect to its IfcMaterial entities. */
const MATERIAL_REFERENCES = [
    'ForLayerSet',
    'ForProfileSet',
    'Material',
    'MaterialConstituents',
    'MaterialLayers',
    'MaterialProfiles',
    'Materials',
];

/**
 * Returns the ids of the relating entities of each related object, for the relationships of `type`.
 * @param {IfcModel} model
 * @param {number} type
 * @param {string} relatingAttribute
 */
function indexRelationships(model, type, relatingAttribute) {
    /** @type {Map<number, number[]>} */
    const index = new Map();
    for (const relationship of listEntities(model, type)) {
        const relatingIds = [getValue(relationship[relatingAttribute]) ?? []].flat();
        for (const id of [getValue(relationship.RelatedObjects ?? relationship.RelatedElements)].flat()) {
            if (!index.has(id)) index.set(id, []);
            index.get(id)?.push(...relatingIds);
        }
    }
    return index;
}

/**
 * @param {IfcModel} model
 * @param {number} expressId an IfcMaterialSelect
 */
function listMaterialNames(model, expressId) {
    const names = new Set();
    const ids = new Set([expressId]);
    // The loop also visits the ids that it adds.
    for (const id of ids) {
        const entity = getEntity(model, id);
        if (entity?.type === model.webIfc.IFCMATERIAL) names.add(getText(entity.Name));
        for (const reference of MATERIAL_REFERENCES.flatMap((name) => getValue(entity?.[name]) ?? []))
            ids.add(reference);
    }
    return [...names].filter(Boolean);
}

export class AttributeReader {
    /** @type {Map<number, any>} */
    sharedEntities = new Map();
    /** @type {Map<number, string[]>} */
    materialNames = new Map();

    /** @param {IfcModel} model */
    constructor(model) {
        const { webIfc } = model;
        this.model = model;
        this.properties = new PropertyReader(model);
        this.spatialIds = new Set(listEntityIds(model, webIfc.IFCSPATIALSTRUCTUREELEMENT, true));
        this.wholes = indexRelationships(model, webIfc.IFCRELAGGREGATES, 'RelatingObject');
        this.containers = indexRelationships(
            model,
            webIfc.IFCRELCONTAINEDINSPATIALSTRUCTURE,
            'RelatingStructure',
        );
        this.types = indexRelationships(model, webIfc.IFCRELDEFINESBYTYPE, 'RelatingType');
        this.materials = indexRelationships(model, webIfc.IFCRELASSOCIATESMATERIAL, 'RelatingMaterial');
        this.propertySets = indexRelationships(
            model,
            webIfc.IFCRELDEFINESBYPROPERTIES,
            'RelatingPropertyDefinition',
        );
    }

    /**
     * A cached getEntity, for entities that many products refer to.
     * @param {number | undefined} expressId
     */
    getSharedEntity(expressId) {
        if (expressId === undefined) return undefined;
        if (!this.sharedEntities.has(expressId))
            this.sharedEntities.set(expressId, getEntity(this.model, expressId));
        return this.sharedEntities.get(expressId);
    }

    /**
     * Returns the elements and spatial structures that a product is part of, innermost first.
     * @param {number} expressId
     * @returns {any[]}
     */
    listAncestors(expressId, depth = 0) {
        const [parentId] = this.wholes.get(expressId) ?? this.containers.get(expressId) ?? [];
        const parent = depth < MAX_DEPTH && this.getSharedEntity(parentId);
        return parent && parent.type !== this.model.webIfc.IFCPROJECT
            ? [parent, ...this.listAncestors(parentId, depth + 1)]
            : [];
    }

    /**
     * A part, such as a slab of a roof, is in the spatial structure of its whole.
     * @param {number} expressId
     */
    describeLocation(expressId) {
        const { IFCBUILDING, IFCBUILDINGSTOREY } = this.model.webIfc;
        const ancestors = this.listAncestors(expressId);
        const [containerId] = this.containers.get(expressId) ?? [];
        const structures = ancestors.filter(({ expressID }) => this.spatialIds.has(expressID));
        const whole = ancestors.filter(({ expressID }) => !this.spatialIds.has(expressID)).at(-1);
        return {
            parent_id: getText(whole?.GlobalId),
            parent_type: whole && getTypeName(this.model, whole.expressID),
            parent_name: getText(whole?.Name),
            container: getText((this.getSharedEntity(containerId) ?? structures[0])?.Name),
            storey: getText(structures.find(({ type }) => type === IFCBUILDINGSTOREY)?.Name),
            building: getText(structures.find(({ type }) => type === IFCBUILDING)?.Name),
        };
    }

    /** @param {number} expressId a product or a type object */
    getMaterialNames(expressId) {
        const [id] = this.materials.get(expressId) ?? [];
        if (id !== undefined && !this.materialNames.has(id))
            this.materialNames.set(id, listMaterialNames(this.model, id));
        return this.materialNames.get(id);
    }

    /**
     * Returns the GlobalId and the attributes of a product. Its own values override its type object's.
     * @param {number} expressId
     * @returns {{name: string, extras: ProductAttributes}}
     */
    describeProduct(expressId) {
        const product = getEntity(this.model, expressId);
        const type = getTypeName(this.model, expressId);
        const [typeId] = this.types.get(expressId) ?? [];
        const typeObject = this.getSharedEntity(typeId);
        const predefinedTypes = [product, typeObject].map((entity) => getText(entity?.PredefinedType));
        const predefinedType =
            predefinedTypes.find((name) => name && name !== 'NOTDEFINED') ?? predefinedTypes[0];
        const objectType = getText(product?.ObjectType) ?? getText(typeObject?.ElementType);
        const propertySetIds = [getValue(typeObject?.HasPropertySets), this.propertySets.get(expressId)];
        return {
            name: getText(product?.GlobalId) ?? `#${expressId}`,
            extras: {
                type,
                name: getText(product?.Name),
                description: getText(product?.Description),
                object_type: objectType,
                predefined_type: predefinedType,
                type_name: getText(typeObject?.Name),
                tag: getText(product?.Tag),
                ...this.describeLocation(expressId),
                materials: this.getMaterialNames(expressId) ?? this.getMaterialNames(typeId),
                ...this.properties.readProperties(propertySetIds.flatMap((ids) => ids ?? [])),
            },
        };
    }
}
