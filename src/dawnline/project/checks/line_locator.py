"""Finds the file and the line that a diagnostic's keys and offset point to."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from dawnline.model.diagnostics import Diagnostic
from dawnline.project.load.workflow_file import WorkflowFile
from dawnline.project.yaml.nodes import YamlNode


class LineLocator:
    def __init__(self, blobs: Mapping[str, bytes]) -> None:
        self._blobs = blobs
        self._script_starts = cache(self._find_script_starts)
        self._node_starts = cache(YamlNode.line_starts)

    def locate(self, finding: Diagnostic, file: WorkflowFile) -> Diagnostic:
        if finding.file:
            starts = self._script_starts(file.definition.files[finding.file])
            return replace(finding, keys=(), line=bisect_right(starts, finding.offset or 0))
        node, _ = file.node.find(finding.keys)
        if finding.offset is None or not isinstance(node.value, str):
            return replace(finding, file=node.source.path, line=node.line)
        line = node.start[0] + bisect_right(self._node_starts(node), finding.offset)
        return replace(finding, file=node.source.path, line=line)

    def _find_script_starts(self, digest: str) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._blobs[digest].decode()))]
