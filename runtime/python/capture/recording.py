"""Writes one call's capture file and kernel, from the call's start and its end."""

from types import FrameType
from typing import Any

from ndport.runtime.python.capture.functions import arguments_of, function_of, target_of
from ndport.runtime.python.capture.kernel_folder import (
    KernelArguments,
    KernelDraft,
    NoKernel,
    draft_kernel,
)
from ndport.runtime.verify.capture_file import archive
from ndport.runtime.verify.capture_file.folder import FILE_NAME, Staging, kernel_files
from ndport.runtime.verify.capture_file.values import contained, describe, describe_arguments


class Recording:
    """One call in progress. Making it saves the arguments, and `finish` saves the results."""

    def __init__(self, frame: FrameType, kernel: str, invocation: int, staging: Staging) -> None:
        self.staging, self.file = staging, staging.path / FILE_NAME
        self.arguments = arguments_of(frame)
        before = describe_arguments(self.arguments)
        self.contained = contained(before)
        self.kernel: tuple[KernelDraft, KernelArguments] | None = None
        self.warnings = []
        try:  # now, since the call may change the module's variables
            self.kernel = draft_kernel(function_of(frame), kernel, self.arguments)
        except Exception as error:  # whatever it is, the data is still worth having
            reason = str(error) if isinstance(error, NoKernel) else repr(error)
            self.warnings.append(f"no kernel was written: {reason}")
        function = str(target_of(frame))
        self.comment = f"Inferred from call {invocation} of {function}."
        with archive.starting(self.file, function, invocation) as writer:
            writer.write_before("", before)
            if self.kernel:
                kernel_arguments = self.kernel[1]
                writer.write_before(archive.KERNEL, describe_arguments(kernel_arguments.values))
                writer.name_kernel(kernel, kernel_arguments.axes)

    def finish(self, result: Any, exception: str | None) -> None:
        after = describe_arguments(self.arguments)
        changes = contained(after).items() ^ self.contained.items()
        if self.kernel and changes:
            name = min(key_path[0] for key_path, _ in changes)
            self.kernel = None
            self.warnings.append(
                f"no kernel was written: the call changes a list or dict in `{name}`; "
                "return the value, or update an array in place"
            )
        if self.kernel and (label := self.kernel[1].rebound()):
            self.kernel = None
            self.warnings.append(
                f"no kernel was written: the call gives `{label}` new attributes or items; "
                "return the values, or update arrays in place"
            )
        with archive.finishing(self.file, exception) as writer:
            writer.write_after("", after, describe(result))
            if self.kernel:
                kernel_arguments = self.kernel[1]
                returned = describe(kernel_arguments.result(result))
                writer.write_after(
                    archive.KERNEL, describe_arguments(kernel_arguments.values), returned
                )
        names: tuple[str, ...] = ()
        if self.kernel:
            with archive.read_call(self.file) as call:
                changed = [name for name in self.kernel[1].values if call.inputs[name].has_changed]
            self.kernel[0].write(self.staging.path, returned, changed, self.comment)
            names = kernel_files(self.kernel[0].name)
        self.staging.publish([*names, FILE_NAME])
        raised = [f"the call raised {exception}"] if exception else []
        self.staging.report(files=[FILE_NAME, *names], warnings=raised + self.warnings)
