"""Random programs in C, Go and Rust whose functions get known arguments, and use only some."""

import itertools
from dataclasses import dataclass
from typing import Callable


@dataclass
class Language:
    """Format strings, for the most part."""
    suffix: str
    scalars: list
    prelude: str  # Defines mark(), which the compiler must call.
    struct: str
    field: str
    parameter: str
    function: str
    main: str
    qualifier: str  # Of a function's name in a probe.
    literal: Callable  # Of a scalar's type and text.
    composite: Callable  # Of a struct's name and its fields' literals.
    use_whole: str
    use_scalar: Callable  # Of its type and its path.


def with_field_names(name, fields):
    return name + "{" + ", ".join(f"f{i}: {field}" for i, field in enumerate(fields)) + "}"


C = Language(
    "c", ["signed char", "unsigned short", "int", "long long", "float", "double", "long double"],
    "volatile int one = 1; volatile long long sink; void use(void *p) { sink = (long)p; } "
    "void (*volatile keep)(void *) = use; __attribute__((noinline)) void mark(void) { keep(0); }",
    "typedef struct {{ {fields} }} {name};", "{type} {name};", "{type} {name}",
    "static __attribute__((noinline)) void {name}({parameters}) {{ mark(); sink = {number};",
    "int main(void) {", "",
    lambda type_, text: f"({type_})({text} * {'one' if int(float(text)) % 2 else 1})",
    lambda name, fields: f"({name}){{{', '.join(fields)}}}",
    "keep(&{});", lambda _, path: f"sink = {path};")

GO = Language(
    "go", ["int8", "uint16", "int32", "int", "float32", "float64", "string"],
    'package main; import "fmt"; var sink int\n//go:noinline\nfunc mark() { sink++ }',
    "type {name} struct {{ {fields} }}", "{name} {type};", "{name} {type}",
    "//go:noinline\nfunc {name}({parameters}) {{ mark(); sink += {number}",
    "func main() {", "main.",
    lambda type_, text: f'"{text}"' if type_ == "string" else text, with_field_names,
    "fmt.Println({});",
    lambda type_, path: f"sink += {'len' if type_ == 'string' else 'int'}({path});")

RUST = Language(
    "rs", ["i8", "u16", "i32", "i64", "u128", "f32", "f64"],
    "#![allow(warnings)] fn hide<T: Copy>(x: T) -> T { unsafe { std::ptr::read_volatile(&x) } } "
    "#[inline(never)] fn mark() { hide(1); }",
    "#[derive(Debug, Clone, Copy)] struct {name} {{ {fields} }}", "{name}: {type},",
    "{name}: {type}", "#[inline(never)] fn {name}({parameters}) {{ mark(); hide({number});",
    "fn main() {", "calls::", lambda _, text: f"hide({text})", with_field_names,
    'println!("{{:?}}", {});', lambda _, path: f"hide({path});")


class Program:
    """`truths` has, for each place to probe, the text of every scalar by its path."""

    def __init__(self, language, random, function_count):
        self.language, self.random = language, random
        self.name = f"calls.{language.suffix}"
        self.numbers = itertools.cycle(range(1, 120))
        self.structs, self.truths = {}, {}
        self.text = language.prelude + "\n"
        for number in range(14):
            self.add_struct(f"S{number}")
        calls = [self.add_function(number) for number in range(function_count)]
        self.text += "\n".join([language.main, *calls, "}\n"])

    def add_struct(self, name):
        types = self.random.choices(self.language.scalars + list(self.structs)[:3],
                                    k=self.random.randint(1, 5))
        self.structs[name] = types
        fields = " ".join(self.language.field.format(name=f"f{i}", type=type_)
                          for i, type_ in enumerate(types))
        self.text += self.language.struct.format(name=name, fields=fields) + "\n"

    def make_value(self, type_, path, scalars):
        """Returns a literal, and adds (path, type, text) for each scalar in it."""
        if type_ in self.structs:
            return self.language.composite(type_, [
                self.make_value(field, f"{path}.f{i}", scalars)
                for i, field in enumerate(self.structs[type_])])
        has_fraction = type_.startswith("f") or "double" in type_
        scalars.append((path, type_, f"{next(self.numbers)}{'.5' * has_fraction}"))
        return self.language.literal(*scalars[-1][1:])

    def add_function(self, number):
        """Returns a call of it."""
        language, name = self.language, f"take{number}"
        types = self.random.choices(language.scalars * 2 + list(self.structs),
                                    k=self.random.randint(1, 10))
        scalars, names = [], [f"p{i}" for i in range(len(types))]
        values = [self.make_value(type_, name, scalars) for name, type_ in zip(names, types)]
        uses = [language.use_whole.format(name) for name in names if self.random.random() < 0.2]
        uses += [language.use_scalar(type_, path) for path, type_, _ in scalars
                 if self.random.random() < 0.4]
        parameters = ", ".join(language.parameter.format(name=name, type=type_)
                               for name, type_ in zip(names, types))
        self.text += language.function.format(name=name, parameters=parameters, number=number)
        self.text += "\nmark();\n"
        line = self.text.count("\n")
        for place in language.qualifier + name, f"{self.name}:{line}":
            self.truths[place] = {path: text for path, _, text in scalars}
        self.text += " ".join(uses) + "\n}\n"
        return f"{name}({', '.join(values)});"
