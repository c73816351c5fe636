// Starts dwstub, or whatever command a configuration gives as "adapter".
"use strict";

const vscode = require("vscode");

exports.activate = (context) => {
    context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("dwstub", {
        createDebugAdapterDescriptor(session) {
            const [command, ...args] = session.configuration.adapter ?? ["dwstub", "dap"];
            return new vscode.DebugAdapterExecutable(command, args);
        },
    }));
};
