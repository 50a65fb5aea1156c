// Selects the physical shapes of a model, because web-ifc builds every representation of a product.
import { getEntity, getText, listEntities } from './entities.js';

/** The RepresentationIdentifier values of the free space and the light around a product. */
const VIRTUAL_IDENTIFIERS = /^(Clearance|Lighting|LightSource)$/i;
/** Those of simplified or analytical substitutes for the body. */
const SUBSTITUTE_IDENTIFIERS = /^(Body-?FallBack|Box|FootPrint|Profile|Reference|Surface)$/i;

/**
 * Removes virtual representations from each IfcProductDefinitionShape, and substitutes from those with a body.
 * @param {import('./entities.js').IfcModel} model
 */
export function removeNonphysicalRepresentations(model) {
    for (const shape of listEntities(model, model.webIfc.IFCPRODUCTDEFINITIONSHAPE)) {
        /** @type {any[]} */
        const references = Array.isArray(shape.Representations) ? shape.Representations : [];
        const identifiers = references.map(
            (reference) => getText(getEntity(model, reference)?.RepresentationIdentifier) ?? '',
        );
        const hasBody = identifiers.some((identifier) => /^Body$/i.test(identifier));
        shape.Representations = references.filter(
            (_, index) =>
                !VIRTUAL_IDENTIFIERS.test(identifiers[index]) &&
                !(hasBody && SUBSTITUTE_IDENTIFIERS.test(identifiers[index])),
        );
        if (shape.Representations.length < references.length) model.api.WriteLine(model.id, shape);
    }
}
