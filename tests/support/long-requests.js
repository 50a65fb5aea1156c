// Requests that outlast a test on any device, so that no assertion races with their completion.
import { TINY_VIEW } from './server.js';

/** Several million passes. */
export const LONG_RUNNING_VIEW = {
    ...TINY_VIEW,
    output: 'sun_hours',
    image: { ...TINY_VIEW.image, samples: 1024 },
    site: { latitude: 52, longitude: 4 },
    period: { start: '2027-01-01T00:00:00Z', end: '2028-01-01T00:00:00Z', step_minutes: 60 },
};

/** Calls sensors.evaluate for ten billion rays, from unobstructed sensors 100 m above the origin. */
export function startLongEvaluation(client, scene) {
    const { site, period } = LONG_RUNNING_VIEW;
    const view = { scene, site, period: { ...period, step_minutes: 5 } };
    const sensor = [0, 100, 0, 0, 1, 0];
    const payload = Buffer.from(new Float64Array(6 * 200000).map((_, i) => sensor[i % 6]).buffer);
    return client.call('sensors.evaluate', { view, metrics: ['sun_hours'], format: 'npz' }, payload);
}
