import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes `count` records of `view` into the data directory, much faster than saved.put would. */
export function writeSavedViews(server, view, count) {
    for (let index = 0; index < count; index++) {
        const name = `view ${index}`;
        const path = join(server.data, 'views', `${createHash('sha256').update(name).digest('hex')}.json`);
        const record = { version: 1, name, author: 'Test', saved: '2027-01-01T00:00:00Z', view };
        writeFileSync(path, JSON.stringify(record));
    }
}
