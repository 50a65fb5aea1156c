import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { BIN, startServer, createTempDirectory, TINY_VIEW, waitUntil } from '../support/server.js';
import { createRsaCertificate, runProgram, findFreePort, startDaemon } from './daemons.js';

const skip =
    spawnSync('kube-apiserver', ['--version']).error && 'needs micromamba, for a Kubernetes API server';

/** Starts an API server and returns a kubectl for it, which treats a warning as an error. */
async function startCluster(t) {
    const directory = createTempDirectory();
    const { certificate, key } = createRsaCertificate();
    const [etcdPort, peerPort, port] = [await findFreePort(), await findFreePort(), await findFreePort()];
    await startDaemon(t, etcdPort, 'etcd', [
        `--data-dir=${directory}/etcd`,
        `--listen-client-urls=http://127.0.0.1:${etcdPort}`,
        `--advertise-client-urls=http://127.0.0.1:${etcdPort}`,
        `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
    ]);
    const token = randomUUID();
    writeFileSync(join(directory, 'users'), `${token},admin,1,system:masters\n`);
    await startDaemon(t, port, 'kube-apiserver', [
        `--etcd-servers=http://127.0.0.1:${etcdPort}`,
        '--bind-address=127.0.0.1',
        '--advertise-address=127.0.0.1',
        '--endpoint-reconciler-type=none',
        `--secure-port=${port}`,
        `--tls-cert-file=${certificate}`,
        `--tls-private-key-file=${key}`,
        `--token-auth-file=${directory}/users`,
        '--service-account-issuer=test',
        `--service-account-key-file=${key}`,
        `--service-account-signing-key-file=${key}`,
    ]);
    const options = [
        '--kubeconfig=/dev/null',
        `--cache-dir=${directory}/cache`,
        `--server=https://127.0.0.1:${port}`,
        `--certificate-authority=${certificate}`,
        `--token=${token}`,
        '--warnings-as-errors',
    ];
    // A controller creates the default namespace, and readiness does not wait for it.
    for (const path of ['/readyz', '/api/v1/namespaces/default'])
        await waitUntil(() => spawnSync('kubectl', [...options, 'get', `--raw=${path}`]).status === 0, 120);
    return (...args) => runProgram('kubectl', [...options, ...args]);
}

async function runShards(t, job) {
    const server = await startServer([writeGlb(createTempDirectory())]);
    t.after(() => server.stop());
    const cwd = createTempDirectory();
    const views = Array.from({ length: 10 }, (_, i) =>
        JSON.stringify({ ...TINY_VIEW, sun: { azimuth: 10 * i } }),
    );
    writeFileSync(join(cwd, 'views.jsonl'), views.join('\n'));

    const args = job.spec.template.spec.containers[0].args.filter((arg) => !arg.startsWith('--url='));
    for (let index = 0; index < job.spec.completions; index++) {
        const expanded = args.map((arg) => arg.replace('$(JOB_COMPLETION_INDEX)', index));
        runProgram(BIN, [...expanded, '--url', server.url], { cwd, env: { SHADECAST_TOKEN: server.token } });
    }
    const frames = readdirSync(join(cwd, 'frames')).filter((name) => name.endsWith('.jpg'));
    assert.equal(frames.length, views.length);
}

test('an API server accepts the manifests under the restricted pod policy', { skip }, async (t) => {
    const kubectl = await startCluster(t);
    const manifests = createTempDirectory();
    cpSync('deploy/kubernetes', manifests, { recursive: true });
    writeFileSync(join(manifests, 'token'), randomUUID());

    kubectl('label', 'namespace', 'default', 'pod-security.kubernetes.io/warn=restricted');
    kubectl('apply', '--validate=strict', '-k', manifests);
    kubectl('apply', '--validate=strict', '-f', join(manifests, 'job.yaml'));

    const stored = kubectl('get', '-o', 'name', 'deploy,svc,ingress,hpa,pvc,secret,job');
    assert.equal(stored.match(/\/shadecast/g).length, 7, stored);
    const job = JSON.parse(kubectl('get', '-o', 'json', 'job/shadecast-batch'));
    await t.test("the job's shards render every view once", (t) => runShards(t, job));
});
