"""An editor's side of the Debug Adapter Protocol."""

import functools
import json

import jsonschema

from harness import PROGRAMS, TOP, TestCase
from harness.paths import TOOLS

NODE_MODULES = TOOLS / "editors/node_modules"


@functools.cache
def protocol_definitions():
    """./bootstrap check generates them from Microsoft's declarations, which have one type for all
    numbers. They allow no member that the protocol lacks."""
    path = TOOLS / "editors/protocol.json"
    assert path.exists(), f"{path} is missing: ./bootstrap install check makes it"
    return json.loads(path.read_text().replace('"number"', '"integer"'))["definitions"]


@functools.cache
def protocol_validator(name):
    return jsonschema.Draft7Validator({"definitions": protocol_definitions(),
                                       "$ref": f"#/definitions/DebugProtocol.{name}"})


def check_message(message):
    """Against the schema of its own kind of event, request or response."""
    name = message.get("event") or (message["command"] if message.get("success", True) else "error")
    protocol_validator(name[0].upper() + name[1:] + message["type"].title()).validate(message)


def frame_message(content):
    content = content if isinstance(content, bytes) else json.dumps(content, default=str).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(content), content)


class Editor:
    """Talks through `link`, a process: Microsoft's client behind tests/editors/relay.js."""

    checks_messages = True
    abilities = {"supportsInvalidatedEvent": True, "supportsMemoryEvent": True}

    def __init__(self, link):
        self.link = link
        self.events = []  # Those that no wait has taken yet.
        self.requests = []  # The adapter's own, likewise.
        self.responses = {}
        self.sequence = 0
        self.thread = None  # The one that stopped last.

    def write(self, message):
        self.link.send(json.dumps(message, default=str) + "\n")

    def read(self):
        return json.loads(self.link.expect(r"\A.*\n")[0])

    def receive(self):
        message = self.read()
        if self.checks_messages:
            check_message(message)
        if message["type"] == "event":
            self.events.append(message)
        elif message["type"] == "request":
            self.requests.append(message)
        else:
            self.responses[message["request_seq"]] = message

    def send(self, command, **arguments):
        self.sequence += 1
        self.write({"seq": self.sequence, "type": "request", "command": command,
                    "arguments": arguments})
        return self.sequence

    def response(self, sequence):
        while sequence not in self.responses:
            self.receive()
        return self.responses.pop(sequence)

    def request(self, command, **arguments):
        response = self.response(self.send(command, **arguments))
        assert response["success"], f"{command}: {response.get('message')}"
        return response.get("body")

    def refusal(self, command, **arguments):
        """The message of a request that must fail."""
        response = self.response(self.send(command, **arguments))
        assert not response["success"], f"{command} succeeded: {response}"
        return response["message"]

    def wait(self, name):
        """The body of the next such event. The program must not stop or end instead."""
        while True:
            for event in self.events:
                if event["event"] == name:
                    self.events.remove(event)
                    return event.get("body")
            ends = [event for event in self.events if event["event"] in ("stopped", "exited")]
            assert not ends or name not in ("stopped", "exited"), f"wanted {name}, got {ends}"
            self.receive()

    def output(self, category):
        return "".join(event["body"]["output"] for event in self.events
                       if event["event"] == "output" and event["body"].get("category") == category)

    def stopped(self):
        stop = self.wait("stopped")
        self.thread = stop["threadId"]
        return stop

    def go(self, command="continue", **arguments):
        """Resumes, and returns the next stop."""
        self.request(command, threadId=self.thread, **arguments)
        return self.stopped()

    def finish(self):
        """Continues to the end, and returns the exit code."""
        self.request("continue", threadId=self.thread)
        return self.wait("exited")["exitCode"]

    def frames(self, **arguments):
        return self.request("stackTrace", **{"threadId": self.thread} | arguments)["stackFrames"]

    def top(self):
        return self.frames(levels=1)[0]

    def place(self):
        frame = self.top()
        return frame["name"], frame["line"]

    def children(self, parent, **arguments):
        """By name."""
        body = self.request("variables", variablesReference=parent["variablesReference"],
                            **arguments)
        return {variable["name"]: variable for variable in body["variables"]}

    def scope(self, name, level=0):
        scopes = self.request("scopes", frameId=self.frames()[level]["id"])["scopes"]
        return next(scope for scope in scopes if scope["name"] == name)

    def values(self, parent, **arguments):
        return {name: child["value"] for name, child in self.children(parent, **arguments).items()}

    def evaluate(self, expression, level=0):
        frame = self.frames(levels=level + 1)[level]
        return self.request("evaluate", expression=expression, frameId=frame["id"], context="watch")

    def value(self, expression, level=0):
        return self.evaluate(expression, level)["result"]

    def console(self, text):
        return self.request("evaluate", expression=text, frameId=self.top()["id"],
                            context="repl")["result"]

    def console_error(self, text):
        return self.refusal("evaluate", expression=text, frameId=self.top()["id"], context="repl")

    def break_at(self, path, *breakpoints):
        """Each is a line, or a SourceBreakpoint."""
        wishes = [{"line": wish} if isinstance(wish, int) else wish for wish in breakpoints]
        return self.request("setBreakpoints", source={"path": PROGRAMS / path},
                            breakpoints=wishes)["breakpoints"]

    def break_in(self, *functions):
        wishes = [{"name": wish} if isinstance(wish, str) else wish for wish in functions]
        return self.request("setFunctionBreakpoints", breakpoints=wishes)["breakpoints"]

    def begin(self, command, **arguments):
        """Initializes, and launches or attaches. Breakpoints and run() come next."""
        self.capabilities = self.request("initialize", adapterID="dwstub", pathFormat="path",
                                         linesStartAt1=True, columnsStartAt1=True, **self.abilities)
        self.request(command, **arguments)
        self.wait("initialized")
        return self

    def run(self):
        """Ends the configuration, and returns the first stop."""
        self.request("configurationDone")
        return self.stopped()


class RawEditor(Editor):
    """Frames its own messages, so that it can break them. `link` is dwstub, on stdio."""

    def write(self, message):
        self.link.send(frame_message(message))

    def read(self):
        size = int(self.link.expect(r"\AContent-Length: (\d+)\r\n\r\n")[1])
        return json.loads(self.link.stdout.read(size).decode())

    def asked(self, command):
        """The adapter's next request, which must be this one."""
        while not self.requests:
            self.receive()
        request = self.requests.pop(0)
        assert request["command"] == command, request
        return request

    def answer(self, request, **members):
        self.sequence += 1
        self.write({"seq": self.sequence, "type": "response", "request_seq": request["seq"],
                    "command": request["command"], "success": True} | members)


class EditorCase(TestCase):
    def relay(self, *target):
        self.assertTrue(NODE_MODULES.exists(), "./bootstrap check installs the editors' clients")
        return Editor(self.spawn("node", TOP / "tests/editors/relay.js", *target, local=True,
                                 env={"NODE_PATH": str(NODE_MODULES)}))

    def adapter(self, *options):
        return self.spawn_dwstub("dap", *options, "127.0.0.1:0")

    def editor(self, adapter=None):
        return self.relay((adapter or self.adapter()).endpoint[1])

    def raw_editor(self, *options, able=(), **spawn_options):
        """`able` names further capabilities of the client."""
        editor = RawEditor(self.spawn_dwstub("dap", *options, **spawn_options))
        editor.abilities = editor.abilities | dict.fromkeys(able, True)
        return editor

    def launch(self, program, *args, **arguments):
        return self.editor().begin("launch", program=program, args=args, **arguments)

    def run_to(self, source, marker, *args, flags=(), compiler="gcc", **arguments):
        """An editor whose program has stopped at the line with `marker`, without breakpoints."""
        editor = self.launch(self.build(source, *flags, compiler=compiler), *args, **arguments)
        editor.break_at(source, self.line_of(source, marker))
        editor.run()
        editor.break_at(source)
        return editor
