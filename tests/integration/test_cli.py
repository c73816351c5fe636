"""The command line as a whole, and all that must stay in step with its option tables."""

import os
import pty
import re
import shlex
from functools import cached_property

from harness import TestCase, needs
from harness.paths import TOP
from harness.process import Stream

COMPLETIONS = TOP / "packaging/completions"
OPTION = r"(?<![\w-])(?:--[a-z][a-z-]*|-[a-z]\b)"


class Usage(TestCase):
    def test_version(self):
        self.assertRegex(self.dwstub("--version").stdout, r"^dwstub \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        for line, message in {
            "": "Usage: dwstub",
            "stak -p 1": "did you mean 'stack'?",
            "help stack": "did you mean '--help'?",
            "attach 1": "did you mean '--attach'?",
            "./app": "'./app' is taken as the COMM",
            "--multi --disable-packet :0": "after '=', some of vCont, T,",
            "--multi --debug=remot :0": "'remot' is not one of threads, remote,",
            "--json stack -p 1": "the command comes first",
            "--atach :0 1": "did you mean '--attach'?",
            "stack -p 1 --local-s": "did you mean '--locals'?",
            "eval x": "-p PID",
            "eval -p one x": "'one' is not",
            "eval -p 1 --core core x": "not both",
            "eval -p 1": "Usage: dwstub eval",
            "stack -p 1 --thread 1 --thread 2": "--thread is given twice, as '1' and '2'",
            "stack nginx": "give a name with --name",
            "stack --children": "-p PID",
            "stack --core core --save copy": "only with -p",
            "eval -p 1 --each n n": "is neither",
            "eval -p 1 --each n:a -": "not both",
            "eval -p 1 --max-hold 5parsecs x": "500ms",
            "--multi --debug-format all --debug-format none :0": "--debug-format is given twice",
            "--multi --wrapper env -- --wrapper nice -- :0": "--wrapper is given twice",
            "probe -p 1 --at f --if x --if y": "takes only one",
            "probe -p 1": "--at WHERE",
            "probe --at main": "-p PID",
            "probe -p 1 --if x --at main": "must follow the --at",
            "probe -p 1 --at f --print x --count-by x": "take the place of --print",
            "probe -p 1 --at f --max-overhead 0": "not a percentage",
            "probe -p 1 --at main.c:": "is not FUNCTION",
        }.items():
            with self.subTest(line):
                result = self.dwstub(*line.split(), status=2)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_what_may_be_repeated(self):
        for line in ("--once --once --allow ::1 --allow 127.0.0.1 --debug=threads --debug=remote",
                     "dap --allow ::1 --allow 127.0.0.1",
                     "stack -p 1 -p 1 --debug-dir a --debug-dir b",
                     "probe --at f --if x --print a --print b --at g --if y"):
            self.assertIn("Usage", self.dwstub(*line.split(), "--help").stdout)


@needs("local")
class InStep(TestCase):
    """--help is made from the tables, so it stands for them."""

    @cached_property
    def helps(self):
        """By command; gdbserver's command line has the name ""."""
        main = self.dwstub("--help").stdout
        commands = re.findall(r"^  (\w+) ", main.partition("\nCommands")[2], re.MULTILINE)
        self.assertIn("probe", commands)
        return {"": main} | {name: self.dwstub(name, "--help").stdout for name in commands}

    @cached_property
    def options(self):
        def listed(text):
            return set(re.findall(OPTION, " ".join(re.findall(r"^  (-\w, \S+|--\S+)", text, re.M))))

        return {name: listed(text) for name, text in self.helps.items()}

    def test_every_example_parses(self):
        for name, text in self.helps.items():
            examples = re.findall(r"^  dwstub (.*)", text, re.MULTILINE)
            self.assertTrue(examples, name)
            for example in examples:
                words = shlex.split(example)
                words.insert(bool(name), "--help")
                self.assertEqual(self.dwstub(*words).stdout, text)

    def test_man_page(self):
        page = (TOP / "docs/dwstub.1").read_text().replace("\\-", "-")
        parts = re.split(r'^\.S[HS] "?(\w+).*', page, flags=re.MULTILINE)
        described = {name: set(re.findall(OPTION, " ".join(re.findall(r"\.TP\n(.*)", text))))
                     for name, text in zip(parts[1::2], parts[2::2])}
        self.assertEqual(described["SERVING"], self.options[""])
        self.assertEqual(set(filter(str.islower, described)), set(filter(None, self.options)))
        shared = described["COMMANDS"] | described["SERVING"]
        for name in filter(None, self.options):
            self.assertEqual(described[name] - shared, self.options[name] - shared, name)

    def bash_completions(self, *words):
        script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  '_dwstub dwstub "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return set(self.run_program("bash", "-c", script, "bash", COMPLETIONS / "dwstub",
                                    "dwstub", *words).stdout.split())

    def test_bash(self):
        self.assertEqual(self.bash_completions(""), set(filter(None, self.options)))
        for name, options in self.options.items():
            self.assertEqual(self.bash_completions(*name.split(), "-"), options, name)
        self.assertIn("1", self.bash_completions("stack", "-p", ""))
        self.assertEqual(self.bash_completions("--debug-format", "=", "t"), {"timestamp"})
        self.assertIn("bash", self.bash_completions("probe", "--", "bas"))

    def test_zsh(self):
        """Runs the function with an _arguments that prints what it is given."""
        script = ('_arguments() { print -rl -- ${${@:#-S}%%[:\\[]*} }; file=$1; shift;'
                  'words=("$@"); CURRENT=$#; source $file')
        for name, options in self.options.items():
            output = self.run_program("zsh", "-fc", script, "zsh", COMPLETIONS / "_dwstub",
                                      "dwstub", *name.split(), "-").stdout
            self.assertEqual(set(re.findall(OPTION, output)), options, name)

    def test_zsh_at_a_terminal(self):
        far, near = pty.openpty()
        self.spawn("zsh", "-fi", stdin=near, stdout=near, stderr=near, env={"TERM": "vt100"})
        os.close(near)
        screen = Stream(open(os.dup(far), "rb", buffering=0))
        self.addCleanup(os.close, far)
        os.write(far, f"fpath=({shlex.quote(str(COMPLETIONS))} $fpath); autoload compinit;"
                 'compinit -uD; show() { print "<"$BUFFER">"; BUFFER= }; zle -N show;'
                 "bindkey '^Xs' show; echo $((6 * 7))ready\n".encode())
        screen.expect("42ready")
        for line in "dwstub", "dwstub stack", "dwstub eval x", "dwstub cfi file", "dwstub dap":
            os.write(far, f"{line} --he\t\x18s".encode())
            self.assertEqual(screen.expect("<(dwstub.*)>")[1], f"{line} --help ")
