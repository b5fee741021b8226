"""The C of one export: begin, check, marshal, call, give results, end."""

from __future__ import annotations

from collections.abc import Iterator

from flat import FlatParameter, declare, flat_parameters
from keys import result_keys, result_texts
from layout import block, indent
from marshalling import Marshaller, Plan
from model import Api, DescriptionError, Function

POSTPONED_ARGUMENTS = 4
TRACED_PARAMETERS = 24
TRACED_OUTPUTS = {"uint64_t *": "U", "int64_t *": "I", "uint32_t *": "V", "int32_t *": "J"}
GRAPH_KINDS = ("CUgraph", "CUgraphNode", "CUgraphExec")


def chain(start: str, conditions: list[str], end: str) -> list[str]:
    lines = [f"{condition} &&" for condition in conditions[:-1]] + [conditions[-1] + end]
    return [start + lines[0], *(" " * len(start) + line for line in lines[1:])]


def give_up_unless(conditions: list[str]) -> list[str]:
    return [*chain("if (!(", conditions, "))"), "    return false;"] if conditions else []


def trace_letter(parameter: FlatParameter) -> str:
    """How a trace shows it, as src/trace/call.h explains."""
    is_address = parameter.role.endswith("_address")
    if parameter.role == "string":
        # An option may give a source's size, and it then has no final NUL.
        return "x" if parameter.name == "source" else "s"
    if parameter.direction == "in" or parameter.role in ("text", "image", "blob", "list", "options"):
        return "x" if is_address or not parameter.type.endswith("_t") else "u" if parameter.type[0] == "u" else "i"
    return "X" if is_address else TRACED_OUTPUTS.get(parameter.type, "x")


class Wrapper:
    def __init__(self, api: Api, function: Function) -> None:
        self.api = api
        self.function = function
        self.flat = flat_parameters(api, function)
        self.manual = "manual" in function.flags
        self.plan = Plan() if self.manual else Marshaller(api, function).plan
        self.has_options = any(parameter.role == "options" for parameter in self.flat)

    @property
    def prototype(self) -> str:
        """Of the hand-written part, if there is one."""
        if self.manual:
            parameters = [parameter.declaration for parameter in self.flat]
        elif "adapt" in self.function.flags:
            parameters = [type_ for type_, _ in self.plan.arguments if type_]
        else:
            return ""
        lines = [f"bool fcu_do_{self.function.name}({', '.join(['fcu_call *call', *parameters])});"]
        if "shortcut" in self.function.flags:
            lines += [f"int32_t fcu_{way}_{self.function.name}({declare(self.flat)});" for way in ("shortcut", "whole")]
        return "\n".join(lines)

    def pointer_checks(self) -> Iterator[str]:
        for parameter in self.flat:
            name = parameter.name
            if parameter.role in ("text", "image", "blob", "list"):
                # Kernel arguments have checks of their own, on a path where every nanosecond counts.
                is_nullable = parameter.optional and parameter.role in ("list", "blob")
                if not is_nullable and name != "arg_sizes":
                    yield f'fcu_has_memory(call, {name}, {parameter.length}, "{name}")'
            elif parameter.optional:
                continue
            elif parameter.role == "callback":
                yield f'({name} || fcu_refuse_null(call, "{name}"))'
            elif parameter.direction != "in" or parameter.role == "string":
                yield f'fcu_not_null(call, {name}, "{name}")'

    def clearing(self, with_diagnostics: bool) -> Iterator[str]:
        for parameter in self.flat:
            name = parameter.name
            if parameter.direction != "out" or (parameter.diagnostic and not with_diagnostics):
                continue
            if parameter.role == "text":
                yield f"if ({name} && capacity) *{name} = '\\0';"
            elif parameter.role not in ("image", "blob", "list"):
                yield f"if ({name}) *{name} = 0;"
        results = result_keys(self.api, self.function)
        if keys := [key for key, diagnostic in results.items() if with_diagnostics or not diagnostic]:
            yield f"fcu_options_clear(options, option_count, FCU_KEYS({', '.join(keys)}));"
        for text in sorted(result_texts(self.api, self.function)):
            if f"{text}_COUNT" in keys:
                yield f"fcu_options_clear_text(options, option_count, {text}_ADDRESS, {text}_SIZE);"

    def newest_first(self) -> list[str]:
        return [self.api.member(entry) for entry in sorted(self.function.entries, reverse=True)]

    def needs(self) -> list[str]:
        if not self.function.entries or not self.function.since:
            return []
        *newer, oldest = self.newest_first()
        if system := self.function.system:
            refusal = f'fcu_fail(call, FCU_ERROR_NOT_SUPPORTED, "only drivers for {system} have this function.")'
            return [f"(fcu_driver.{oldest} || {refusal})"]
        need = " || ".join([*(f"fcu_driver.{member}" for member in newer), f"FCU_NEED(call, {oldest})"])
        return [f"({need})" if newer else need]

    def invocation(self) -> str:
        name = self.function.name
        if self.manual:
            return f"fcu_do_{name}({', '.join(['call', *(parameter.name for parameter in self.flat)])})"
        if "adapt" in self.function.flags:
            return f"fcu_do_{name}({', '.join(['call', *(value for type_, value in self.plan.arguments if type_)])})"
        if "destroy" in self.function.flags:
            return f"fcu_destroy(call, {self.function.parameters[0].name}_)"
        if not self.function.entries:
            raise DescriptionError(f"{name} has no driver version, and so must be manual, adapt or destroy")
        arguments = ", ".join(value for _, value in self.plan.arguments)
        *newer, oldest = self.newest_first()
        choices = "".join(f"fcu_driver.{member} ? fcu_driver.{member}({arguments}) : " for member in newer)
        return f"fcu_check(call, {choices}fcu_driver.{oldest}({arguments}))"

    def replay(self) -> str:
        if len(self.flat) > POSTPONED_ARGUMENTS or any(parameter.direction != "in" for parameter in self.flat):
            raise DescriptionError(f"{self.function.name} has too much to queue; mark it finalizer, not free")
        values = ", ".join(f"({each.type})arguments[{index}]" for index, each in enumerate(self.flat))
        head = f"static int32_t replay_{self.function.name}(const uint64_t *arguments)"
        return block(head, [f"return {self.function.export}({values});"])

    def turns(self) -> list[str]:
        """A destroy needs none, since it waits for every call that uses the object."""
        given = [each for each in self.function.parameters if each.direction == "in"]
        handles = [
            f"{each.name} && {each.length} ? *{each.name} : 0" if each.length else each.name
            for each in given
            if each.type in GRAPH_KINDS
        ]
        handles += [
            f"fcu_options_peek(options, option_count, {member.name})"
            for each in given
            if each.type in self.api.structs
            for member in self.api.walk(self.api.structs[each.type].fields)
            if member.form == "key" and member.type in GRAPH_KINDS and not member.is_result
        ]
        if not handles or "destroy" in self.function.flags:
            return []
        return [f"fcu_take_turn(call, (const uint64_t[]){{{', '.join(handles)}}}, {len(handles)})"]

    def preparation(self) -> Iterator[str]:
        plan, flags = self.plan, self.function.flags
        steps = [*self.needs(), *self.pointer_checks(), *plan.checks, *self.turns()]
        if not self.manual:
            steps += ["fcu_use_context(call, ctx)"] if "ctx" in flags else []
            steps += plan.streams + plan.handles
            if self.has_options:
                yield "fcu_options options_;"
                steps += ["fcu_options_open(call, &options_, options, option_count)", *plan.inputs]
                steps += ["fcu_options_close(call, &options_)"]
            else:
                steps += plan.inputs
        yield from give_up_unless(steps)
        if "free" in flags:
            values = ", ".join(f"(uint64_t){parameter.name}" for parameter in self.flat)
            yield "if (fcu_in_callback())"
            yield f"    return fcu_postpone(call, (fcu_postponed){{replay_{self.function.name}, {{{values}}}, 0}});"

    def body(self) -> Iterator[str]:
        plan, flags = self.plan, self.function.flags
        yield from plan.locals
        yield from self.preparation()
        may_have_context = "ctx" in flags or plan.streams or plan.handles
        steps = ["fcu_enter(call)"] if may_have_context and not flags & {"manual", "destroy", "local"} else []
        steps += ["fcu_relax_capture(call)"] if "free" in flags else []
        steps += ["fcu_need_mapped_arrays(call)"] if "arrays" in flags else []
        steps.append(self.invocation())
        steps += ["fcu_need_unspoiled(call)"] if "delivers" in flags else []
        if plan.diagnostics:
            yield from chain("bool done = ", steps, ";")
            yield from plan.diagnostics
            steps = ["done"]
        if plan.stores:
            yield from give_up_unless(steps + plan.results)
            yield from plan.stores
            yield "return true;"
        else:
            yield from chain("return ", steps + plan.results, ";")

    def begin(self) -> str:
        flags, name = self.function.flags, self.function.export
        if "pure" in flags:
            return f'fcu_begin_pure(&call, "{name}")'
        mode = "LOCAL" if "local" in flags else "FINALIZER" if self.function.is_finalizer else "DRIVER"
        return f'fcu_begin(&call, "{name}", FCU_BEGIN_{mode})'

    def tracing(self) -> str:
        if len(self.flat) > TRACED_PARAMETERS:
            raise DescriptionError(f"{self.function.name} has more parameters than a trace has room for")
        # The trace gives every call a status of its own.
        names = ["status_parameter" if each.name == "status" else each.name for each in self.flat]
        layout = "".join(f"{trace_letter(each)}{name} " for each, name in zip(self.flat, names, strict=True))
        layout = ("=" if all(trace_letter(each) in "uix" for each in self.flat) else "*") + layout
        values = ", ".join(
            f"({'uint64_t' if each.type.endswith('_t') else 'uintptr_t'}){each.name}" for each in self.flat
        )
        arguments = f'"{self.function.export}", "{layout}", (const uint64_t[]){{{values or 0}}}, {len(self.flat)}'
        return f"const bool traced_ = fcu_tracing() && fcu_timeline_enter({arguments});"

    def definition(self) -> str:
        name = self.function.name
        declarations = ", ".join(["fcu_call *call", *(parameter.declaration for parameter in self.flat)])
        values = ", ".join(["&call", *(parameter.name for parameter in self.flat)])
        outer = ["fcu_call call;", *self.clearing(with_diagnostics=True), f"if ({self.begin()})"]
        outer.append(f"    run_{name}({values});")
        if again := list(self.clearing(with_diagnostics=False)):
            outer += ["if (FCU_UNLIKELY(call.status)) {", *indent(again), "}"]
        parts = [self.replay()] if "free" in self.function.flags else []
        parts.append(block(f"static inline bool run_{name}({declarations})", self.body()))
        if "pure" in self.function.flags:
            outer.append("return fcu_end(&call);")
        else:
            outer = [self.tracing(), *outer, "return fcu_trace_return(traced_, fcu_end(&call));"]
        if "shortcut" in self.function.flags:
            parts.append(block(f"FCU_NOINLINE int32_t fcu_whole_{name}({declare(self.flat)})", outer))
            outer = [f"return fcu_shortcut_{name}({', '.join(parameter.name for parameter in self.flat)});"]
        parts.append(block(f"int32_t {self.function.export}({declare(self.flat)})", outer))
        return "\n\n".join(parts)
