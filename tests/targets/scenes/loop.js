// loop.js SCENE: an event loop that SIGUSR2 makes block, in one of several ways.
const fs = require('node:fs');

const scenes = {
    idle: () => {},
    child: () => require('node:child_process').execFileSync('cat', ['fifo']),
    fifo: () => fs.readFileSync('fifo'),
    hash: () => require('node:crypto').pbkdf2Sync('a', 'b', 2e9, 64, 'sha512'),
    pool: () => [1, 2, 3, 4, 5].forEach(() => fs.readFile('fifo', () => {})),
};
process.on('SIGUSR2', () => {
    fs.writeSync(1, 'blocking\n');
    scenes[process.argv[2]]();
});
fs.stat('.', () => require('node:http').createServer().listen('socket', () => console.log('ready')));
