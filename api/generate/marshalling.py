"""The C that carries each parameter from the caller to the driver and back."""

from __future__ import annotations

from dataclasses import dataclass, field

from flat import element_type, flatten, lists_of
from model import Api, DescriptionError, Function, Kind, Parameter, Struct
from structs import has_results, named_keys

COUNT_LIMITS = {"int": "INT32_MAX", "unsigned int": "UINT32_MAX"}


@dataclass
class Plan:
    """A call's steps, in the order in which they run. Each but the locals and stores is a condition."""

    locals: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    streams: list[str] = field(default_factory=list)
    handles: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    arguments: list[tuple[str, str]] = field(default_factory=list)  # the driver's type, and the expression
    diagnostics: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    stores: list[str] = field(default_factory=list)


def c_type(parameter: Parameter) -> str:
    return parameter.type.replace("void*", "void *")


def pointer(type_: str) -> str:
    return type_ + ("*" if type_.endswith("*") else " *")


class Marshaller:
    def __init__(self, api: Api, function: Function) -> None:
        self.api = api
        self.function = function
        self.plan = Plan()
        for parameter in function.parameters:
            self.add(parameter)

    def refuse(self, parameter: Parameter) -> DescriptionError:
        return DescriptionError(f"{self.function.name}: the generator cannot carry {parameter.name}; mark it flat")

    def passes(self, type_: str, expression: str) -> None:
        self.plan.arguments.append((type_, expression))

    def local(self, type_: str, name: str, start: str = "{0}") -> str:
        self.plan.locals.append(f"{type_}{'' if type_.endswith('*') else ' '}{name}_ = {start};")
        return f"{name}_"

    def add(self, parameter: Parameter) -> None:
        name = parameter.name
        if parameter.fixed:
            self.passes("", parameter.fixed)
        elif "flat" in parameter.modifiers:
            for part in flatten(self.api, self.function.parameters, parameter):
                self.passes(part.type, part.name)
        elif parameter.type in self.api.structs:
            self.struct(parameter, self.api.structs[parameter.type])
        elif "count" in parameter.modifiers:
            self.count(parameter)
        elif parameter.length:
            self.given_list(parameter)
        elif "blob" in parameter.modifiers:
            self.blob(parameter)
        elif parameter.type in self.api.kinds:
            self.handle(parameter, self.api.kinds[parameter.type])
        elif parameter.type in ("text", "string"):
            self.text(parameter)
        elif parameter.type == "CUmemLocation":
            self.passes(parameter.type, f"(CUmemLocation){{.type = (CUmemLocationType){name}_type, .id = {name}_id}}")
        elif parameter.type in self.api.scalars:
            self.scalar(parameter)
        else:
            raise self.refuse(parameter)

    def store(self, parameter: Parameter, statement: str) -> None:
        guarded = f"if ({parameter.name}) {statement}" if parameter.optional else statement
        (self.plan.diagnostics if "diagnostic" in parameter.modifiers else self.plan.stores).append(guarded)

    def scalar(self, parameter: Parameter) -> None:
        name, type_ = parameter.name, c_type(parameter)
        scalar = self.api.scalars[parameter.type]
        if parameter.direction != "in":
            start = f"({type_})*{name}" if parameter.direction == "inout" else "0"
            local = self.local(type_, name, f"{name} ? {start} : 0" if start != "0" else start)
            absent = parameter.direction == "inout" and parameter.optional
            self.passes(pointer(type_), f"({name} ? &{local} : NULL)" if absent else f"&{local}")
            self.store(parameter, f"*{name} = ({element_type(self.api, parameter)[0]}){local};")
            return
        limit = scalar.limit or ("wide" in parameter.modifiers and COUNT_LIMITS[parameter.type])
        if limit:
            self.plan.checks.append(f'fcu_at_most(call, {name}, {limit}, "{name}")')
        self.passes(type_, f"({type_}){name}")

    def text(self, parameter: Parameter) -> None:
        name = parameter.name
        if parameter.direction == "in":
            self.passes("const char *", name)
            return
        if parameter.type == "string":
            local = self.local("const char *", name, '""')
            self.passes("const char **", f"&{local}")
        else:
            local = f"{name}_"
            self.plan.locals.append(f'char {local}[512] = "";')
            self.passes("char *", local)
            self.passes("int", f"(int)sizeof {local} - 1")
        self.plan.stores.append(f"fcu_give_text({local}, {name}, capacity, length);")

    def blob(self, parameter: Parameter) -> None:
        name = parameter.name
        local = self.local(parameter.type, name)
        if parameter.direction == "out":
            self.plan.checks.append(f'fcu_blob_fits(call, sizeof {local}, {name}, {name}_size, "{name}")')
        else:
            self.plan.checks.append(f'fcu_blob_in(call, &{local}, sizeof {local}, {name}, {name}_size, "{name}")')
        if parameter.direction != "in":
            self.plan.stores.append(f"memcpy({name}, &{local}, sizeof {local});")
        if "byvalue" in parameter.modifiers:
            self.passes(parameter.type, local)
        else:
            self.passes(pointer(parameter.type), f"&{local}")

    def count(self, parameter: Parameter) -> None:
        if lists_of(self.api, self.function.parameters, parameter.name):
            value = parameter.name
            self.plan.checks.append(f'fcu_at_most(call, {value}, FCU_MAX_LIST, "{value}")')
        else:
            value = self.local("uint64_t", parameter.name, "0")
        self.passes(parameter.type, f"({parameter.type}){value}")

    def given_list(self, parameter: Parameter) -> None:
        name, type_ = parameter.name, pointer(c_type(parameter))
        siblings = [other for other in self.function.parameters if other.length == parameter.length]
        is_handles = parameter.type in self.api.kinds
        if parameter.direction != "in" and (is_handles or all(other.direction != "in" for other in siblings)):
            raise self.refuse(parameter)
        if is_handles:
            local = self.local("void **", name, "NULL")
            kind = self.api.kinds[parameter.type].constant
            if "context" in self.api.kinds[parameter.type].flags and "peer" not in parameter.modifiers:
                first = self.local("fcu_object *", f"{name}_first", "NULL")
                use = f'fcu_use(call, *{name}, {kind}, "{name}[0]", &{first})'
                self.plan.handles.append(f"(!{name} || !{parameter.length} || {use})")
            self.plan.inputs.append(f'fcu_pin_all(call, {name}, {parameter.length}, {kind}, "{name}", &{local})')
            self.passes(type_, f"({type_}){local}")
            return
        flat_type = element_type(self.api, parameter)[0]
        self.plan.locals.append(f'_Static_assert(sizeof({c_type(parameter)}) == sizeof({flat_type}), "{name}");')
        self.passes(type_, f"({type_}){name}")

    def handle(self, parameter: Parameter, kind: Kind) -> None:
        if parameter.direction == "in":
            self.handle_in(parameter, kind)
            return
        name = parameter.name
        local = self.local(kind.type, name, "0")
        self.passes(pointer(kind.type), f"&{local}")
        owner = f"{parameter.owner}_" if parameter.owner else "NULL"
        native = f"FCU_AS_NATIVE({local})"
        if "new" in parameter.modifiers:
            creation = f"(fcu_creation){{.kind = {kind.constant}, .native = {native}, .owner = {owner}}}"
            self.plan.results.append(f"fcu_adopt(call, {creation}, {name})")
            return
        meet = f"fcu_meet(call, {kind.constant}, {native}, {owner}, {name})"
        if "diagnostic" in parameter.modifiers:
            self.store(parameter, f"{meet};")
        else:
            self.plan.results.append(f"(!{name} || {meet})" if parameter.optional else meet)

    def handle_in(self, parameter: Parameter, kind: Kind) -> None:
        name = parameter.name
        if kind.name == "STREAM" and not parameter.modifiers & {"peer", "object"}:
            local = self.local(kind.type, name, "NULL")
            self.plan.streams.append(f'fcu_use_stream(call, {name}, "{name}", &{local})')
            self.passes(kind.type, local)
            return
        local = self.local("fcu_object *", name, "NULL")
        peer = "peer" in parameter.modifiers
        if kind.name == "CONTEXT" and not parameter.optional:
            pin = f'fcu_{"pin_context" if peer else "use_own_context"}(call, {name}, "{name}", &{local})'
        else:
            pin = f'fcu_{"pin" if peer else "use"}(call, {name}, {kind.constant}, "{name}", &{local})'
        steps = [pin]
        if "guarded" in kind.flags and "destroy" not in self.function.flags:
            steps.append(f"fcu_guard_{kind.name.lower()}(call, {local})")
        self.plan.handles += [f"(!{name} || {step})" if parameter.optional else step for step in steps]
        if kind.name == "GREEN_CONTEXT":
            self.plan.inputs.append(f"(!{local} || fcu_take_green_turn(call, {local}))")
        native = f"FCU_NATIVE({kind.type}, {local})"
        if "object" in parameter.modifiers:
            self.passes("fcu_object *", local)
        else:
            self.passes(kind.type, f"({local} ? {native} : 0)" if parameter.optional else native)

    def struct(self, parameter: Parameter, struct: Struct) -> None:
        listed = bool(parameter.length)
        local = self.local(pointer(struct.type) if listed else struct.type, parameter.name, "NULL" if listed else "{0}")
        place = f"&{local}, &{parameter.length}_" if listed else f"&{local}"
        value = f"{local}, {parameter.length}_" if listed else f"&{local}"
        suffix = "_items" if listed and not struct.is_attribute_list else ""

        def code(verb: str, arguments: str) -> str:
            return f"fcu_{verb}_{struct.name}{suffix}(call, &options_{', ' if arguments else ''}{arguments})"

        argument = local if listed else f"&{local}"
        if parameter.direction == "in":
            read = code("read", place)
            if parameter.optional:
                named = f"fcu_names_any(&options_, {named_keys(self.api, struct.fields)})"
                read, argument = f"(!{named} || {read})", f"({named} ? {argument} : NULL)"
            self.plan.inputs.append(read)
            if suffix:
                self.plan.diagnostics.append(f"fcu_explain_no_elements(call, {parameter.length}_, {struct.item_key});")
            if has_results(self.api, struct.fields):
                self.plan.results.append(code("report", value))
            if any("diagnostic" in member.flags for member in self.api.walk(struct.fields)):
                self.plan.diagnostics.append(f"{code('diagnose', value)};")
        elif suffix:
            raise self.refuse(parameter)
        else:
            self.plan.inputs.append(code("claim", place if listed else ""))
            if "diagnostic" in parameter.modifiers:
                self.plan.diagnostics.append(f"{code('write', value)};")
            else:
                self.plan.results += [code("write", value), "fcu_options_check_results(call, &options_)"]
        self.passes(pointer(struct.type), argument)
