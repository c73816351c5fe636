// Lets the Python tests use Microsoft's DAP client: relay.js PORT, or relay.js PROGRAM ARGUMENT.
// Each line of stdin is a request, and each line of stdout an event or a response.
"use strict";

const readline = require("readline");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const print = (message) => console.log(JSON.stringify(message));

class Relay extends DebugClient {
    emit(name, event) {
        if (event?.type === "event") print(event);
        return super.emit(name, event);
    }
}

async function main(first, argument) {
    const client = new Relay(first, argument, "dwstub");
    await client.start(argument ? undefined : Number(first));
    for await (const line of readline.createInterface({ input: process.stdin })) {
        const { seq, command, arguments: args } = JSON.parse(line);
        client.customRequest(command, args).then(
            (response) => print({ ...response, request_seq: seq }),
            ({ message }) => print({ type: "response", request_seq: seq, success: false, message }));
    }
    process.exit(0);
}

main(...process.argv.slice(2));
