// Reads a project's length unit, site, true north and map conversion.
import { getEntity, getValue, listEntities } from './entities.js';

/** @typedef {import('./entities.js').IfcModel} IfcModel */

/** @type {Record<string, number>} */
const SI_PREFIXES = { KILO: 1e3, HECTO: 1e2, DECA: 10, DECI: 0.1, CENTI: 0.01, MILLI: 1e-3, MICRO: 1e-6 };
const MAX_CONVERSION_DEPTH = 4;

/**
 * Returns the meters in an IfcNamedUnit, or undefined.
 * @param {IfcModel} model
 * @param {any} unit
 * @returns {number | undefined}
 */
function convertUnit(model, unit, depth = 0) {
    if (!unit || depth > MAX_CONVERSION_DEPTH) return undefined;
    const factor = getEntity(model, unit.ConversionFactor);
    if (!factor) return SI_PREFIXES[getValue(unit.Prefix)] ?? 1;
    const baseUnit = convertUnit(model, getEntity(model, factor.UnitComponent), depth + 1);
    return Number(getValue(factor.ValueComponent)) * (baseUnit ?? 1);
}

/**
 * Converts degrees, minutes, seconds and millionths. Some writers put the sign on every part, and some only on
 * the first.
 * @param {number[] | undefined} parts
 */
function convertAngle(parts) {
    if (!Array.isArray(parts)) return 0;
    const degrees = [1, 60, 3600, 3600e6].reduce(
        (sum, divisor, index) => sum + Math.abs(parts[index] ?? 0) / divisor,
        0,
    );
    return parts.some((part) => part < 0) ? -degrees : degrees;
}

/**
 * Returns the azimuth of TrueNorth, in radians. Older versions of Revit write the direction as (2, x, y).
 * @param {IfcModel} model
 * @param {any} context
 */
function readTrueNorth(model, context) {
    const ratios = getValue(getEntity(model, context?.TrueNorth)?.DirectionRatios) ?? [0, 1];
    const [x, y] = ratios.length === 3 && ratios[0] === 2 ? ratios.slice(1) : ratios;
    return Math.atan2(x, y);
}

/**
 * IFC2X3 lacks IfcMapConversion and IfcProjectedCRS, so their attributes are written as property sets.
 * @param {IfcModel} model
 * @returns {any[]} the attributes of the conversion and of the CRS, each undefined if absent
 */
function readGeoreferenceProperties(model) {
    const sets = listEntities(model, model.webIfc.IFCPROPERTYSET);
    return [/^ePSet_MapConversion$/i, /^ePSet_ProjectedCRS$/i].map((pattern) => {
        /** @type {any[] | undefined} */
        const references = sets.find(({ Name }) => pattern.test(getValue(Name)))?.HasProperties;
        const properties = references?.map((reference) => getEntity(model, reference));
        return (
            properties &&
            Object.fromEntries(
                properties.map((property) => [getValue(property?.Name), property?.NominalValue]),
            )
        );
    });
}

/**
 * @param {IfcModel} model
 * @returns {{crs?: string, unit?: number, origin: number[], rotation: number, scale?: number} | undefined}
 */
function readMapConversion(model) {
    const [entity] = [model.webIfc.IFCMAPCONVERSION, model.webIfc.IFCMAPCONVERSIONSCALED].flatMap((type) =>
        listEntities(model, type),
    );
    const [conversion, crs] =
        !entity && model.api.GetModelSchema(model.id) === 'IFC2X3'
            ? readGeoreferenceProperties(model)
            : [entity, getEntity(model, entity?.TargetCRS)];
    if (!conversion) return undefined;
    const names = [crs?.Name, crs?.Description].map(getValue).filter((name) => typeof name === 'string');
    return {
        crs: names.find((name) => /EPSG/i.test(name)) ?? names[0]?.replace(/^\d+$/, 'EPSG:$&'),
        unit: convertUnit(model, getEntity(model, crs?.MapUnit)),
        origin: [conversion.Eastings, conversion.Northings, conversion.OrthogonalHeight].map(
            (offset) => getValue(offset) ?? 0,
        ),
        rotation: Math.atan2(
            getValue(conversion.XAxisOrdinate) ?? 0,
            getValue(conversion.XAxisAbscissa) ?? 1,
        ),
        scale: getValue(conversion.Scale),
    };
}

/**
 * `worldFromProject` is the WorldCoordinateSystem, as a translation in meters and a rotation about Z. A map
 * conversion replaces it.
 * @param {IfcModel} model
 */
export function readProject(model) {
    const { webIfc } = model;
    const [project] = listEntities(model, webIfc.IFCPROJECT);
    /** @type {any[]} */
    const units = getEntity(model, project?.UnitsInContext)?.Units ?? [];
    const lengthUnit = units
        .map((reference) => getEntity(model, reference))
        .find((unit) => getValue(unit?.UnitType) === 'LENGTHUNIT');
    const unit = convertUnit(model, lengthUnit) ?? 1;
    const contexts = listEntities(model, webIfc.IFCGEOMETRICREPRESENTATIONCONTEXT);
    const context =
        contexts.find((candidate) => /^model$/i.test(getValue(candidate.ContextType))) ?? contexts[0];
    const site = listEntities(model, webIfc.IFCSITE).find((candidate) => candidate.RefLatitude);
    const mapConversion = readMapConversion(model);

    const placement = mapConversion ? undefined : getEntity(model, context?.WorldCoordinateSystem);
    const [x = 0, y = 0, z = 0] = getValue(getEntity(model, placement?.Location)?.Coordinates) ?? [];
    const [cosine, sine] = getValue(getEntity(model, placement?.RefDirection)?.DirectionRatios) ?? [1, 0];
    const rotation = Math.atan2(sine, cosine);
    return {
        unit,
        latitude: convertAngle(getValue(site?.RefLatitude)),
        longitude: convertAngle(getValue(site?.RefLongitude)),
        north: ((readTrueNorth(model, context) - rotation) * 180) / Math.PI,
        // Authoring tools write +Y, give or take rounding, when nobody has set it.
        has_true_north: Math.abs(readTrueNorth(model, context)) > 1e-9,
        map_conversion: mapConversion,
        worldFromProject: { translation: [x * unit, y * unit, z * unit], rotation },
    };
}
