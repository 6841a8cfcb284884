// service.js hook PORT|rest: a server that runs a command synchronously, or one whose workers have no tasks.
const { execFileSync } = require('node:child_process');
const { writeSync } = require('node:fs');
const { createServer } = require('node:http');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');

const [scene, port] = process.argv.slice(2);

function notifyHook() {
    writeSync(1, 'ready\n');
    execFileSync('curl', ['-qs', '--noproxy', '*', `http://127.0.0.1:${port}/deployed`]);
}

function startWorkers() {
    const tasks = new Int32Array(new SharedArrayBuffer(4));
    let starting = 3;
    for (let i = 0; i < 3; i++)
        new Worker(__filename, { workerData: tasks }).once('message', () => --starting || writeSync(1, 'ready\n'));
    setInterval(() => process.memoryUsage(), 250);
}

if (isMainThread) {
    createServer((request, response) => response.end('ok\n'))
        .listen('service.socket', scene === 'hook' ? notifyHook : startWorkers);
} else {
    parentPort.postMessage('started');
    for (;;) Atomics.wait(workerData, 0, 0);
}
