// Lets the Python tests use Microsoft's DAP client: relay.js PORT, or relay.js PROGRAM ARGUMENT.
// Each line of stdin is a request, and each line of stdout a message of the adapter's.
// Both sides number their requests from 1.
"use strict";

const readline = require("readline");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

class Relay extends DebugClient {
    dispatch(body) {
        console.log(JSON.stringify(JSON.parse(body)));
        super.dispatch(body);
    }
}

async function main(first, argument) {
    const client = new Relay(first, argument, "dwstub");
    await client.start(argument ? undefined : Number(first));
    for await (const line of readline.createInterface({ input: process.stdin })) {
        const { command, arguments: args } = JSON.parse(line);
        client.customRequest(command, args).catch(() => {});
    }
    process.exit(0);
}

main(...process.argv.slice(2));
