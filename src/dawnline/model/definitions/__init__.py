"""The models of spaces, workflows and tasks: what project files describe and a version stores."""
