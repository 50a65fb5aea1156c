// Builds an EPW file of a cloudless year. The sun comes from textbook formulas, independent of the server's.
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const toRadians = (degrees) => (degrees * Math.PI) / 180;

/** The unit vector [east, up, south] to the sun at longitude 0, by Spencer's series, for a day from 0. */
export function computeSunDirection(latitude, day, utcHours) {
    const angle = (2 * Math.PI * (day + (utcHours - 12) / 24)) / 365;
    const sumSeries = ([constant, ...terms]) =>
        terms.reduce(
            (sum, term, i) => sum + term * (i % 2 ? Math.sin : Math.cos)((1 + (i >> 1)) * angle),
            constant,
        );
    const declination = sumSeries([0.006918, -0.399912, 0.070257, -0.006758, 0.000907, -0.002697, 0.00148]);
    const hourAngle =
        toRadians(15 * (utcHours - 12)) + sumSeries([0.000075, 0.001868, -0.032077, -0.014615, -0.040849]);
    const [sine, cosine] = [Math.sin(toRadians(latitude)), Math.cos(toRadians(latitude))];
    const meridian = Math.cos(declination) * Math.cos(hourAngle);
    return [
        -Math.cos(declination) * Math.sin(hourAngle),
        sine * Math.sin(declination) + cosine * meridian,
        sine * meridian - cosine * Math.sin(declination),
    ];
}

/** Each hour of a year at longitude 0, with its sun and its irradiance in W/m². */
export function listClearHours(latitude) {
    return Array.from({ length: 8760 }, (_, index) => {
        const sun = computeSunDirection(latitude, Math.floor(index / 24), (index % 24) + 0.5);
        const isDay = sun[1] > 0.1;
        return {
            sun,
            direct: isDay ? Math.round(900 * sun[1] ** 0.3) : 0,
            diffuse: isDay ? Math.round(120 * sun[1]) : 0,
        };
    });
}

/** The records are labeled in UTC, so a `zone` other than 0 makes the header wrong. */
export function buildEpw(latitude, zone = 0) {
    const hours = listClearHours(latitude);
    const lines = [
        `LOCATION,Testville,-,-,test,0,${latitude},0,${zone},0`,
        'DATA PERIODS,1,1,Data,Sunday,1/1,12/31',
    ];
    DAYS_IN_MONTH.forEach((dayCount, month) => {
        for (let hour = 0; hour < 24 * dayCount; hour++) {
            const { sun, direct, diffuse } = hours[lines.length - 2];
            const global = (direct * sun[1] + diffuse).toFixed(1);
            lines.push(
                `2020,${month + 1},${1 + Math.floor(hour / 24)},${1 + (hour % 24)},0,?,9,5,80,99000,0,0,300,${global},${direct},${diffuse}`,
            );
        }
    });
    return `${lines.join('\n')}\n`;
}
