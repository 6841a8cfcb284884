// chdb.js PORT FOLDER: as much of ClickHouse's HTTP interface as pmp uses, in front of the engine that chdb embeds.
const { Session } = require('chdb');
const { writeFileSync } = require('node:fs');
const { createServer } = require('node:http');
const { buffer } = require('node:stream/consumers');

const [port, folder] = process.argv.slice(2), session = new Session(`${folder}/data`);

// The settings stay with the one session, which could never leave readonly again.
async function answer(parameters, body) {
    session.query(`USE \`${parameters.get('database') ?? 'default'}\``);
    for (const [name, value] of parameters)
        if (!['database', 'query', 'wait_end_of_query', 'readonly'].includes(name)) session.query(`SET ${name} = '${value}'`);
    if (parameters.has('query')) writeFileSync(`${folder}/rows`, body);
    const sql = parameters.get('query')?.replace(' FORMAT ', ` FROM INFILE '${folder}/rows' FORMAT `) ?? body.toString();
    const isBinary = !parameters.has('query') && sql.endsWith(' FORMAT RowBinary');
    return (await session.queryAsync(sql, { format: isBinary ? 'RowBinary' : 'TSV' })).bytes();
}

let turn = Promise.resolve();
createServer((request, response) => {
    const parameters = new URL(request.url, 'http://x').searchParams;
    turn = turn.then(async () => response.end(await answer(parameters, await buffer(request)))).catch((error) => {
        response.writeHead(500).end(error.message);
    });
}).listen(port, '127.0.0.1');
