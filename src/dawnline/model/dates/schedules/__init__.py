"""When a workflow fires, and which period of data each slot covers."""
