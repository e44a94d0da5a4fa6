from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.load.file_sources import FolderSource
from dawnline.project.problems import ProjectError


def load_project(root):
    """Refuses only the problems that loading finds, so that a test can send the others to a server."""
    check = ProjectCheck(FolderSource(root), keeps_files=True)
    if check.load_problems:
        raise ProjectError(check.load_problems)
    return check.load(check.workflows)
